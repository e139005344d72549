"""NumPy's scalar functions on a GPU. numba-cuda has code for `np.log`, but none for `np.exp`, `np.sqrt` or `np.abs`."""

from collections.abc import Callable
from typing import Any

from numba.cuda import libdevice
from numba.cuda.np import ufunc_db as for_cpus
from numba.cuda.ufuncs import ufunc_db

_IN_LIBDEVICE = {
    **{name: name for name in ("cbrt", "ceil", "exp", "exp2", "expm1", "floor", "log1p", "rint", "sqrt", "trunc")},
    **{name: name for name in ("copysign", "fabs", "fmod", "nextafter")},
    "power": "pow",
    "float_power": "pow",
}
"""Where the CPU's code for floats calls the C library."""


def _calling(function: Any) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: context.get_function(function, signature)(builder, arguments)


def complete_table() -> None:
    """What the device's table lacks comes from that for CPUs, most of which is plain arithmetic."""
    table = ufunc_db()
    for ufunc in set(for_cpus.get_ufuncs()) - set(table):
        loops = table[ufunc] = dict(for_cpus.get_ufunc_info(ufunc))
        if name := _IN_LIBDEVICE.get(ufunc.__name__):
            for code, suffix in ("f", "f"), ("d", ""):
                loops[f"{code * ufunc.nin}->{code}"] = _calling(getattr(libdevice, name + suffix))
