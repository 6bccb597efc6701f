"""What a trading study earned, and what costs and delay take from it."""
