"""Placements, which say who owns a vertex and who holds an edge, and the partitioner."""
