"""Which cells to fit next."""
