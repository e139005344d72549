"""Triangles: the local solver, and the reduction across ranks."""
