"""Strong components: the local solver, and the reduction across ranks."""
