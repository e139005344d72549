"""A barrier for threads that stay inside one kernel, where a round may take only microseconds."""

import numpy as np

from sesqui.runtime.arrays import Array
from sesqui.runtime.primitives import fetch_add, load_fresh, yield_core

_ARRIVED, _CALLED_OFF = 0, 16  # In different cache lines.
_SPINS_BEFORE_YIELDING = 2000


def new_barrier() -> Array:
    return np.zeros(32, np.int64)


def call_off(barrier: Array) -> None:
    barrier[_CALLED_OFF] = 1


def is_called_off(barrier: Array) -> bool:
    return load_fresh(barrier, _CALLED_OFF) != 0


def meet(barrier: Array, team: int) -> bool:
    """Wait for the whole team. False if the work was called off, so that the others may never come."""
    if team > 1:
        complete = (fetch_add(barrier, _ARRIVED, 1) // team + 1) * team
        spins = 0
        while load_fresh(barrier, _ARRIVED) < complete:
            spins += 1
            if spins > _SPINS_BEFORE_YIELDING:
                if is_called_off(barrier):
                    return False
                yield_core()
    return True
