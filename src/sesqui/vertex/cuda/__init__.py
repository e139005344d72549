"""The vertex engine's second set of traversals, for a GPU. They are loops around the same steps as the CPU's."""
