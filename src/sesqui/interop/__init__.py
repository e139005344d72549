"""The NetworkX back end."""
