"""The inputs, as Parquet files of src, dst and weight."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import processes
from sesqui.runtime.arrays import Array

PARTS, SAMPLES = 16, 4
Ends = tuple[Array, Array]


def _scattered(edges: int, rng: np.random.Generator) -> Ends:
    return rng.integers(0, edges // 4, edges), rng.integers(0, edges // 4, edges)


def _followers(edges: int, rng: np.random.Generator) -> Ends:
    """Everyone follows a few, and a few are followed by many."""
    ids = rng.permutation(edges // 10)
    return rng.choice(ids, edges), ids[(len(ids) * rng.random(edges) ** 3).astype(np.int64)]


def _star(edges: int, rng: np.random.Generator) -> Ends:
    ids = rng.permutation(edges + 1)
    return np.full(edges, ids[0]), ids[1:]


def _path(edges: int, rng: np.random.Generator) -> Ends:
    ids = rng.permutation(edges + 1)
    return ids[:-1], ids[1:]


def _triangles(edges: int, rng: np.random.Generator) -> Ends:
    corners = rng.permutation(edges // 3 * 3).reshape(-1, 3)
    return corners.ravel(), np.roll(corners, 1, axis=1).ravel()


def _mesh(edges: int, rng: np.random.Generator) -> Ends:
    cells = np.arange(int(np.sqrt(edges / 2)) ** 2).reshape(int(np.sqrt(edges / 2)), -1)
    return np.append(cells[:, :-1], cells[:-1]), np.append(cells[:, 1:], cells[1:])


_SHAPES: dict[str, Callable[[int, np.random.Generator], Ends]] = {
    "small": lambda _, rng: _scattered(1000, rng),
    "directed": _followers,
    "strings": _scattered,
    "star": _star,
    "path": _path,
    "crumbs": _triangles,
    "wide": _mesh,
}
NAMES = (*_SHAPES, "kronecker")


@dataclass(frozen=True)
class Input:
    path: Path
    directed: bool
    root: int | str


def prepare(name: str, edges: int, scale: int, work: Path) -> Input:
    """The root is the source of the first edge."""
    path = work / f"everything-{name}-{scale if name == 'kronecker' else edges}.parquet"
    if name == "kronecker" and not path.exists():
        processes.run(processes.sesqui("generate", name, "--scale", scale, "--weighted", "-o", path), 1)
    elif not path.exists():
        rng = np.random.default_rng(11)
        ends = [pa.array(end) for end in _SHAPES[name](edges, rng)]
        if name == "strings":
            ends = [pc.binary_join_element_wise("user", end.cast(pa.string()), "@example.org", "") for end in ends]
        weight = 10 ** rng.uniform(-4, 5, len(ends[0])) if name == "wide" else rng.integers(1, 256, len(ends[0]))
        pq.write_table(pa.table({"src": ends[0], "dst": ends[1], "weight": weight}), path)
    return Input(path, name == "directed", next(pq.ParquetFile(path).iter_batches(1))["src"][0].as_py())
