"""The causal Transformer and its training."""
