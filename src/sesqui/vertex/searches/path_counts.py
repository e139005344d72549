"""The arithmetic of path counts, which outgrow a float on a grid of 520 x 520.

Plain counts are floats. A wide count is held as a complex: a float, and the power of two that it is multiplied by.
Each vertex has a power of its own, since the counts of one level alone may span more than a float's range.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from sesqui.runtime.jit import Kernel, late_bound

P = ParamSpec("P")
R = TypeVar("R")

MOST_PLAIN = 1e280
"""Up to here the next level's sums are finite, and the count's reciprocal has all its digits."""
_STEP = 256
_LEAST_POWER = -2000.0  # Any float times this power of two is 0.

plus, tidied, times, over = map(late_bound, ("plus", "tidied", "times", "over"))


class Arithmetic(NamedTuple):
    dtype: type
    plus: Callable[[Any, Any], Any]
    tidied: Callable[[Any], Any]
    """The same count, in a form that can be summed again."""
    times: Callable[[Any, Any], float]
    """A product that is known to fit a float."""
    over: Callable[[float, Any], Any]
    """A float divided by a count."""

    def __call__(self, kernel: Kernel[P, R]) -> Callable[P, R]:
        """The kernel, for counts of this kind."""
        return _bound(kernel, self)


@cache
def _bound(kernel: Kernel[..., Any], arithmetic: Arithmetic) -> Kernel[..., Any]:
    return kernel.bind(arithmetic._asdict())


def _scaled(value: float, power: float) -> float:
    return value if power == 0 else math.ldexp(value, int(max(power, _LEAST_POWER)))


def _wide_sum(one: complex, other: complex) -> complex:
    if one.imag == other.imag:
        return complex(one.real + other.real, one.imag)
    if one.real == 0 or (other.real != 0 and other.imag > one.imag):
        one, other = other, one
    return one if other.real == 0 else complex(one.real + _scaled(other.real, other.imag - one.imag), one.imag)


PLAIN = Arithmetic(np.float64, lambda a, b: a + b, lambda count: count, lambda a, b: a * b, lambda a, count: a / count)
WIDE = Arithmetic(
    np.complex128,
    _wide_sum,
    lambda count: count if count.real < 2.0**_STEP else complex(count.real * 0.5**_STEP, count.imag + _STEP),
    lambda a, b: _scaled(a.real * b.real, a.imag + b.imag),
    lambda a, count: complex(a / count.real, -count.imag),
)
