"""Components at several thresholds, folded in one pass over the edges."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from sesqui.graph.edge_list import Chunk
from sesqui.runtime.arrays import Array
from sesqui.subgraph.union_find import Sets


def _passes(weights: Array, threshold: float) -> Array:
    """Which weights are at least the threshold, compared in their own type."""
    if weights.dtype.kind != "f":
        return weights >= math.ceil(threshold)
    with np.errstate(over="ignore"):
        return np.asarray(weights >= weights.dtype.type(threshold))


def depends_on_width(weights: Array, thresholds: Iterable[float]) -> bool:
    """Whether a weight that misses a threshold as a float64 would pass it as a float32."""
    with np.errstate(over="ignore"):
        rounded = [np.float64(np.float32(one)) for one in thresholds if float(np.float32(one)) < one]
    return any((weights == one).any() for one in rounded)


class Fold:
    """A union-find per threshold. An edge enters only that of the highest threshold that it passes."""

    def __init__(self, thresholds: Sequence[float | None], new_sets: Callable[[], Sets]) -> None:
        """None keeps every edge, and stands alone."""
        self._sets = {
            threshold: new_sets() for threshold in sorted(thresholds, key=lambda value: value or 0, reverse=True)
        }
        self.edges = 0

    def add(self, chunk: Chunk, size: int) -> None:
        """All ends are below `size`."""
        self.edges += len(chunk.src)
        is_taken = np.False_
        for threshold, sets in self._sets.items():
            if threshold is None or chunk.weight is None:
                sets.add(chunk.src, chunk.dst, size)
            else:
                passes = _passes(chunk.weight, threshold)
                new = np.flatnonzero(passes & ~is_taken)
                sets.add(chunk.src[new], chunk.dst[new], size)
                is_taken = passes  # type: ignore[assignment]

    def roots(self, size: int) -> Iterator[tuple[float | None, Array]]:
        """Each threshold, from the highest down, with the root of each index."""
        roots = None
        for threshold in list(self._sets):
            sets = self._sets.pop(threshold)
            if roots is not None:
                sets.add(np.arange(size, dtype=np.uint32), roots, size)
            yield threshold, (roots := sets.roots(size))
