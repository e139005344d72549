"""The kernels, as a competent user of SciPy would write them."""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph, tril

_ROWS_PER_BLOCK = 1 << 12


def one_way(vertices: int, src: NDArray[Any], dst: NDArray[Any], weight: NDArray[Any] | None = None) -> Any:
    data = np.ones(len(src)) if weight is None else weight.astype(np.float64)
    return coo_array((data, (src.astype(np.int32), dst.astype(np.int32))), (vertices, vertices)).tocsr()


def both_ways(matrix: Any) -> Any:
    return matrix.maximum(matrix.T)


def bfs(matrix: Any, root: int) -> NDArray[Any]:
    """SciPy gives the order and the parents. A level holds the children of the level before."""
    order, parents = csgraph.breadth_first_order(matrix, root)
    position = np.empty(matrix.shape[0], np.int64)
    position[order] = np.arange(len(order))
    parent_positions = position[parents[order[1:]]]
    depths = np.full(matrix.shape[0], -1)
    start, stop, depth = 0, 1, 0
    while start < stop:
        depths[order[start:stop]] = depth
        start, stop, depth = stop, 1 + int(np.searchsorted(parent_positions, stop)), depth + 1
    return depths


def sssp(matrix: Any, root: int) -> NDArray[Any]:
    return np.asarray(csgraph.dijkstra(matrix, indices=root))


def components(matrix: Any) -> NDArray[Any]:
    total, labels = csgraph.connected_components(matrix, directed=False)
    smallest = np.full(total, len(labels))
    np.minimum.at(smallest, labels, np.arange(len(labels)))
    return np.asarray(smallest[labels])


def pagerank(matrix: Any, iterations: int | None = None, damping: float = 0.85, tol: float = 1e-6) -> NDArray[Any]:
    """Power iteration on a symmetric matrix, with Sesqui's rule for stopping."""
    vertices = matrix.shape[0]
    degrees = matrix.sum(axis=1)
    dangling = np.flatnonzero(degrees == 0)
    shares = np.divide(damping, degrees, out=np.zeros(vertices), where=degrees > 0)
    ranks = np.full(vertices, 1 / vertices)
    for _ in range(iterations) if iterations else count():
        before = ranks
        ranks = matrix @ (before * shares) + (1 - damping + damping * before[dangling].sum()) / vertices
        if not iterations and np.all(np.abs(ranks - before) <= tol * np.maximum(ranks, 1 / vertices)):
            break
    return ranks


def forest(matrix: Any) -> NDArray[Any]:
    """The weights of its edges. SciPy sorts every entry, so it is quicker on one triangle of the matrix."""
    return np.asarray(csgraph.minimum_spanning_tree(tril(matrix, format="csr")).data)


def triangle_count(matrix: Any) -> NDArray[Any]:
    """Multiply the lower triangle in order of falling degree by itself, a block of rows at a time."""
    order = np.argsort(-np.diff(matrix.indptr))
    lower = tril(matrix[order][:, order], -1, format="csr")
    blocks = (lower[start : start + _ROWS_PER_BLOCK] for start in range(0, len(order), _ROWS_PER_BLOCK))
    return np.array([sum(int((block @ lower).multiply(block).sum()) for block in blocks)])
