"""Quartile-band policies, on episodes of whole shares."""
