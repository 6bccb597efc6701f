"""Luck or edge: tests on returns (periods x strategies, NaN where a strategy was not running)."""
