"""Searches that keep their levels, and sum over them in both directions."""
