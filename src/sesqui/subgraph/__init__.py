"""The subgraph engine and its local solvers."""
