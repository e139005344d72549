"""The graphs of the suite. Each is simple and undirected, on the vertices 0..n-1, with weights 1..255."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from sesqui.io import generators
from sesqui.io.atomic import whole_file
from sesqui.io.source import EdgeSource, Share
from sesqui.runtime.arrays import Array

FULL_SCALE = 21
PROJECT = Path(__file__).parent.parent
WORK = PROJECT / "build/benchmark"
WEB = PROJECT.parent / "shared/data/real/cnr-2000.txt.gz"


@dataclass(frozen=True)
class Settings:
    work: Path
    scale: int
    threads: int
    web: Path
    quick: bool


Edges = tuple[int, Array, Array, Array]
"""The number of vertices, then src, dst and weight."""


def _generated(source: EdgeSource) -> Edges:
    batches = [(batch.src, batch.dst, batch.weight) for batch in source.edges(Share())]
    src, dst, weight = (np.concatenate(column) for column in zip(*batches, strict=True))
    return sum(map(len, source.vertices(Share()))), src, dst, weight


def _grid(settings: Settings) -> Edges:
    side = round(2000 * 2 ** ((settings.scale - FULL_SCALE) / 2))
    return _generated(generators.grid(side, weighted=True))


def _web(settings: Settings) -> Edges:
    src, dst = np.loadtxt(settings.web, np.int64, unpack=True)
    return int(max(src.max(), dst.max())) + 1, src, dst, np.random.default_rng(0).integers(1, 256, len(src))


GRAPHS: dict[str, Callable[[Settings], Edges]] = {
    "kron": lambda settings: _generated(generators.kronecker(settings.scale, weighted=True)),
    "uniform": lambda settings: _generated(generators.uniform(settings.scale, weighted=True)),
    "grid": _grid,
    "web": _web,
}


class SuiteGraph:
    """A graph in the work folder, made when it is first asked for."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self._stem = settings.work / (
            settings.web.name.partition(".")[0] if name == "web" else f"{name}-{settings.scale}"
        )
        if not self.path(".npz").exists():
            self._save_simple(*GRAPHS[name](settings))
        self.vertices, self.edges = (int(self.array(key)) for key in ("vertices", "edges"))

    def path(self, ending: str) -> Path:
        return Path(f"{self._stem}{ending}")

    def array(self, key: str) -> Array:
        with np.load(self.path(".npz")) as saved:
            return np.asarray(saved[key])

    def _save_simple(self, vertices: int, src: Array, dst: Array, weight: Array) -> None:
        """Drop loops and repeats but keep the order, since sorted edges would flatter every build time."""
        _, first = np.unique(np.minimum(src, dst) * vertices + np.maximum(src, dst), return_index=True)
        first.sort()
        kept = first[src[first] != dst[first]]
        with whole_file(self.path(".npz")) as file:
            np.savez(file, vertices=vertices, edges=len(kept), src=src[kept], dst=dst[kept], weight=weight[kept])

    def text(self, weighted: bool) -> Path:
        """An edge list. It ends with a loop on the last vertex, from which GAP learns how many there are."""
        path = self.path(".wel" if weighted else ".el")
        if not path.exists():
            loop = {"src": self.vertices - 1, "dst": self.vertices - 1} | ({"weight": 1} if weighted else {})
            table = pa.table({key: np.append(self.array(key), last) for key, last in loop.items()})
            with whole_file(path) as file:
                options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
                pyarrow.csv.write_csv(table, file, options)
        return path
