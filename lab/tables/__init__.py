"""Rows with a label: their samples, splits, pools and metrics."""
