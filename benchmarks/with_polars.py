"""File to file with Polars and SciPy: `python -m benchmarks.with_polars KERNEL EDGES OUTPUT.csv`.

Its author knows that the ids are small integers, and numbers them through a table rather than by hashing.
"""

import sys

import numpy as np
import polars as pl

from benchmarks import with_scipy


def main(kernel: str, source: str, target: str) -> None:
    edges = pl.read_csv(source, has_header=False, separator=" ", schema={"src": pl.Int32, "dst": pl.Int32})
    src, dst = edges["src"].to_numpy(), edges["dst"].to_numpy()
    del edges
    present = np.zeros(max(src.max(), dst.max()) + 1, bool)
    present[src] = present[dst] = True
    ids, numbers = np.flatnonzero(present), np.cumsum(present, dtype=np.int32) - 1
    matrix = with_scipy.one_way(len(ids), numbers[src], numbers[dst])
    del src, dst
    if kernel == "components":
        answer = {"component": ids[with_scipy.components(matrix)]}
    else:
        matrix.data[:] = 1  # A repeated edge counts once.
        answer = {"rank": with_scipy.pagerank(with_scipy.both_ways(matrix))}
    pl.DataFrame({"id": ids, **answer}).write_csv(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
