"""A quick check of distances, for the many roots that are timed. `verify=True` would read the graph again for each."""

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.jit import kernel
from sesqui.runtime.threads import run_ranges


@kernel
def _look_at_edges(
    start: int, stop: int, src: Array, dst: Array, lengths: Array, distance: Array, is_met: Array
) -> bool:
    for edge in range(start, stop):
        near, far = (src[edge], dst[edge]) if distance[src[edge]] < distance[dst[edge]] else (dst[edge], src[edge])
        if distance[near] + lengths[edge] < distance[far]:
            return False
        if distance[near] + lengths[edge] == distance[far]:
            is_met[far] = True
    return True


def are_shortest(values: Array, root: int, src: Array, dst: Array, weight: Array | None = None) -> bool:
    """For undirected edges longer than 0: none offers a shorter way, and one meets each distance exactly."""
    distance = np.where(values < 0, np.inf, values).astype(np.float64)
    lengths = np.broadcast_to(1, len(src)) if weight is None else weight
    is_met = np.isinf(distance)
    none_shorter = all(run_ranges(_look_at_edges, len(src), src, dst, lengths, distance, is_met))
    is_met[root] = distance[root] == 0
    return none_shorter and bool(is_met.all())
