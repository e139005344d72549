"""One file per algorithm, with its verifier."""
