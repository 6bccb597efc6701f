"""Trials and returns from elsewhere."""
