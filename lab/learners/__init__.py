"""The models of tables: LightGBM with its scorer, and scikit-learn estimators."""
