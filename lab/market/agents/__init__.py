"""Reinforcement-learning agents, their learning curves and the remedies for overfitting."""
