"""Edges that a program holds: arrays, data frames, sparse arrays and NetworkX graphs."""
