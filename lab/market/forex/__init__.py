"""A Transformer that trades the minute bars of several pairs."""
