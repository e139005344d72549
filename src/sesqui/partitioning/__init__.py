"""Placements: who owns a vertex, and who holds an edge."""
