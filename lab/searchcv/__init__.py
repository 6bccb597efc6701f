"""`SearchCV`: a scikit-learn front on the engine."""
