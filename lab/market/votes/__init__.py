"""Votes among agents."""
