"""Components of pairs of string or UUID ids with Polars and SciPy, Parquet to Parquet.

`python -m benchmarks.pairs_with_polars PAIRS.parquet OUTPUT.parquet`. As in Sesqui's answer, the rows ascend by id
and a component's label is its smallest id.
"""

import sys

import numpy as np
import polars as pl

from benchmarks import with_scipy


def main(source: str, target: str) -> None:
    pairs = pl.read_parquet(source)
    ids = pl.concat([pairs["src"], pairs["dst"]]).unique().sort().alias("id")
    numbered = ids.to_frame().with_row_index("number").lazy()
    ends = (
        pairs.lazy()
        .join(numbered, left_on="src", right_on="id")
        .join(numbered, left_on="dst", right_on="id")
        .select("number", "number_right")
        .collect()
    )
    del pairs
    labels = with_scipy.components(with_scipy.one_way(len(ids), *(np.asarray(end) for end in ends)))
    pl.DataFrame({"id": ids, "component": ids.gather(labels)}).write_parquet(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
