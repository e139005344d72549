"""Compiling and caching, atomics, threads and ranks."""
