"""Graphs for tests. Their vertices are 0 to size - 1, so a result's rows line up with an oracle's."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import sesqui as sq

# Each is held in another type, and each type costs a compile of the kernels that read weights.
WEIGHTS = {
    "small with zeros": lambda rng, count: rng.integers(0, 6, count),
    "float32": lambda rng, count: rng.random(count, np.float32),
    "above 2^24": lambda rng, count: rng.integers(2**24, 2**24 + 9, count),
    "nine orders": lambda rng, count: 10 ** rng.uniform(-4, 5, count),
}


def public_data(name):
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.exists():
        pytest.skip("the public data in ../shared is absent")
    return folder / name


@dataclass(frozen=True, eq=False)
class Edges:
    size: int
    src: np.ndarray
    dst: np.ndarray
    weight: np.ndarray | None = None
    directed: bool = True

    def graph(self, ids=None, **options):
        """`ids`, in ascending order, name the vertices."""
        ids = np.arange(self.size) if ids is None else ids
        return sq.from_edges(ids[self.src], ids[self.dst], self.weight, self.directed, ids, **options)

    def weighted(self, kind="small with zeros"):
        return replace(self, weight=WEIGHTS[kind](np.random.default_rng(self.size), len(self.src)))

    def undirected(self):
        return replace(self, directed=False)

    def reversed(self):
        return replace(self, src=self.dst, dst=self.src)

    def with_ids_shuffled(self):
        new = np.random.default_rng(1).permutation(self.size)
        return replace(self, src=new[self.src], dst=new[self.dst])

    def with_rows_shuffled(self):
        rows = np.random.default_rng(2).permutation(len(self.src))
        weight = None if self.weight is None else self.weight[rows]
        return replace(self, src=self.src[rows], dst=self.dst[rows], weight=weight)

    @property
    def hub(self):
        """The vertex with the most out-edges."""
        return int(np.bincount(self.src, minlength=1).argmax())


def small(seed):
    """Up to 200 vertices, from nearly empty to dense, with loops and repeats. Odd seeds are undirected."""
    rng = np.random.default_rng(seed)
    size = int(rng.choice([1, 2, 7, 63, 64, 65, 200]))
    src, dst = rng.integers(0, size, (2, 1 + int(size * rng.choice([0.4, 1, 2, 20]))))
    src, dst = np.concatenate((src, src[::5], dst[::7], src[::9])), np.concatenate((dst, dst[::5], src[::7], src[::9]))
    return Edges(size, src, dst, directed=seed % 2 == 0)


def uniform(size, count):
    return Edges(size, *np.random.default_rng(size).integers(0, size, (2, count)))


def skewed(size, count):
    ends = size * np.random.default_rng(size).random((2, count)) ** 5
    return Edges(size, *ends.astype(np.int64)).with_ids_shuffled()


def mesh(side, keep=0.8):
    """An undirected lattice, numbered row by row, with some edges missing."""
    cells = np.arange(side * side).reshape(side, side)
    src, dst = np.append(cells[:, :-1], cells[:-1]), np.append(cells[:, 1:], cells[1:])
    kept = np.random.default_rng(side).random(len(src)) < keep
    return Edges(side * side, src[kept], dst[kept], directed=False)


def crawl(size, count):
    """Most edges join near ids, and some vertices are hubs, as on the web."""
    rng = np.random.default_rng(size)
    dst = (size * rng.random(count)).astype(np.int64)
    dst[::4] &= ~511
    return Edges(size, (dst + rng.geometric(1 / 40, count) - 20) % size, dst)


def path(size):
    return Edges(size, np.arange(size - 1), np.arange(1, size))


def spindle(spokes):
    """Vertex 0 leads to every spoke, and every spoke to the last vertex."""
    middle = np.arange(1, spokes + 1)
    return Edges(spokes + 2, np.append(0 * middle, middle), np.append(middle, 0 * middle + spokes + 1))


def sparse_ids(kind, size):
    """Ascending ids that include the ends of their type's range."""
    rng = np.random.default_rng(size)
    if kind == "string":
        odd = ["007", "7", "NA", "null", "Z", "a b", 'a"b', "é", "\uff5e", "😀", "x" * 8, "x" * 9, "x" * 40]
        return np.array(sorted([*odd, *(f"v{number}" for number in range(size))][:size]), object)
    limits = np.iinfo(kind)
    drawn = rng.integers(limits.min, limits.max, size, kind)
    return np.sort(np.append(np.array([limits.max, limits.min, limits.max - 1], kind), drawn)[:size])


def layout_of(graph):
    """How the vertices were ordered. No result shows it, so this is the tests' one look inside a graph."""
    shard = graph.shard
    if shard.masters.order is None:
        return "ids, local" if shard.has_locality else "ids, scattered"
    return "patches" if shard.has_locality else "degrees"
