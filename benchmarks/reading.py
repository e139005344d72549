"""Bytes per second of each text reader, beside Arrow's CSV reader on a clean CSV file of the same edges.

Arrow is told the columns' types. Sesqui's time includes opening the file, finding the types and all checks.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.report import Table, ratio
from sesqui.io.arrow import string_bytes
from sesqui.io.opening import open_edges
from sesqui.io.source import Share
from sesqui.runtime.threads import thread_count, use_threads

_EDGES_PER_VERTEX = 10


def _text(values: np.ndarray) -> pa.Array:
    return pa.array(values).cast(pa.large_string())


def _joined(*pieces: str | pa.Array) -> pa.Array:
    parts = [pa.scalar(piece, pa.large_string()) if isinstance(piece, str) else piece for piece in (*pieces, "")]
    return pc.binary_join_element_wise(*parts)


def _metis_lines(src: np.ndarray, dst: np.ndarray, weight: np.ndarray | None, count: int) -> pa.Array:
    starts, ends = np.append(src, dst), np.append(dst, src)
    order = np.argsort(starts, kind="stable")
    words = _text(ends[order])
    if weight is not None:
        words = _joined(words, " ", _text(np.tile(weight, 2)[order]))
    lists = pa.LargeListArray.from_arrays(np.searchsorted(starts[order], np.arange(1, count + 2)), words)
    return _joined(pc.binary_join(lists, pa.scalar(" ", pa.large_string())), "\n")


def _files(edges: int) -> Iterator[tuple[str, str, str, str, pa.Array]]:
    """What the columns hold, the format, the file's ending, its head and its lines. Each kind starts with its CSV."""
    rng, count = np.random.default_rng(0), edges // _EDGES_PER_VERTEX
    src = rng.integers(1, count + 1, edges)
    dst = (src + rng.integers(0, count - 1, edges)) % count + 1
    lengths = rng.integers(1, 256, edges)
    a, b, length, real = _text(src), _text(dst), _text(lengths), _text(rng.random(edges).round(6))
    gaps = pa.array([" ", "\t", "   ", " \t "], pa.large_string())
    gap, margin = (gaps.take(rng.integers(0, len(gaps), edges)) for _ in range(2))
    matrix = f"%%MatrixMarket matrix coordinate {{}} general\n{count} {count} {edges}\n".format

    kind = "integers"
    yield kind, "CSV", "csv", "src,dst\n", _joined(a, ",", b, "\n")
    yield kind, "CSV, padded and quoted", "csv", "src,dst\n", _joined(a, gap, ', "', b, '"\r\n')
    yield kind, "edge list", "txt", "", _joined(a, "\t", b, "\n")
    yield kind, "edge list, messy spacing", "txt", "", _joined(margin, a, gap, b, " \r\n")
    yield kind, "Matrix Market", "mtx", matrix("pattern"), _joined(a, " ", b, "\n")
    yield kind, "METIS", "graph", f"{count} {edges}\n", _metis_lines(src, dst, None, count)
    kind = "integer weights"
    yield kind, "CSV", "csv", "src,dst,weight\n", _joined(a, ",", b, ",", length, "\n")
    yield kind, "DIMACS", "gr", f"p sp {count} {edges}\n", _joined("a ", a, " ", b, " ", length, "\n")
    yield kind, "METIS", "graph", f"{count} {edges} 1\n", _metis_lines(src, dst, lengths, count)
    kind = "float weights"
    yield kind, "CSV", "csv", "src,dst,weight\n", _joined(a, ",", b, ",", real, "\n")
    yield kind, "Matrix Market", "mtx", matrix("real"), _joined(a, " ", b, " ", real, "\n")
    yield kind, "Matrix Market, messy spacing", "mtx", matrix("real"), _joined(margin, a, gap, b, "  ", real, "\n")
    kind, a, b = "strings", _joined("user_", a), _joined("user_", b)
    yield kind, "CSV", "csv", "src,dst\n", _joined(a, ",", b, "\n")
    yield kind, "CSV, quoted", "csv", "src,dst\n", _joined('"', a, '","', b, '"\n')
    yield kind, "CSV, padded", "csv", "src,dst\n", _joined(margin, a, ",", gap, b, "\n")
    yield kind, "edge list, messy spacing", "txt", "", _joined(margin, a, gap, b, "\n")


def _with_arrow(path: Path, kind: str, threads: int) -> int:
    types = dict.fromkeys(("src", "dst"), pa.string() if kind == "strings" else pa.int64())
    types["weight"] = pa.float64() if kind == "float weights" else pa.int64()
    options = csv.ReadOptions(use_threads=threads > 1), None, csv.ConvertOptions(column_types=types)
    return len(csv.read_csv(path, *options))


def _with_sesqui(path: Path, kind: str) -> int:
    return sum(len(batch.src) for batch in open_edges(path, weight="weights" in kind).edges(Share()))


def _rate(path: Path, read: Callable[[], int], edges: int, trials: int) -> float:
    """In MB/s, at best. The first reading is not timed, as it may load kernels."""
    if read() != edges:
        raise SystemExit(f"{path} did not give {edges} edges")
    seconds = []
    for _ in range(trials):
        began = time.perf_counter()
        read()
        seconds.append(time.perf_counter() - began)
    return path.stat().st_size / min(seconds) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=4_000_000)
    parser.add_argument("--threads", type=int, default=thread_count())
    parser.add_argument("--trials", type=int, default=3)
    arguments = parser.parse_args()
    pa.set_cpu_count(arguments.threads)
    table = Table("Columns", "Format", "MB", "Sesqui MB/s", "Arrow's CSV MB/s", "Ratio")
    with tempfile.TemporaryDirectory() as folder, use_threads(arguments.threads):
        for kind, form, ending, head, lines in _files(arguments.edges):
            path = Path(folder, f"edges.{ending}")
            with path.open("wb") as file:
                file.writelines([head.encode(), string_bytes(lines)])
            rate = partial(_rate, path, edges=arguments.edges, trials=arguments.trials)
            if form == "CSV":
                peer = rate(partial(_with_arrow, path, kind, arguments.threads))
            ours = rate(partial(_with_sesqui, path, kind))
            table.row(kind, form, f"{path.stat().st_size / 1e6:.0f}", f"{ours:.0f}", f"{peer:.0f}", ratio(ours / peer))
            path.unlink()


if __name__ == "__main__":
    main()
