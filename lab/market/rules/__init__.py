"""The user's own trading rule, as a function of the bars."""
