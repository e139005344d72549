"""Take pickled kernels through all that comes before an H100's driver: NVIDIA's compiler, its linker, and the launch.

Prints the PTX of each kernel, or its refusal, as JSON. This needs no GPU.
"""

import ctypes
import json
import pickle
import sys
import warnings
from types import SimpleNamespace
from unittest import mock

from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv import devices, driver

from sesqui.runtime.cuda import linking
from sesqui.runtime.cuda.arguments import leaves_of
from sesqui.runtime.cuda.device import geometry_of

H100 = SimpleNamespace(compute_capability=(9, 0))


def loaded(library):
    """The machine code stands for the driver's handle."""
    return SimpleNamespace(kernel=library.get_cubin(), module=SimpleNamespace(initialized=True))


def as_the_driver_gets_it(stream, config, kernel, *words):
    numbers = [word.value if isinstance(word, ctypes.c_int64) else word for word in words]
    return stream, config.grid, config.block, config.shmem_size, id(kernel), numbers


def ptx_of(function, bindings, layout, launch):
    try:
        kernel = linking.NativeKernel(function, bindings | geometry_of(132)._asdict(), layout)
    except linking.DeviceCompileError as error:
        return f"Refused: {error}"
    # Our launch takes a short cut through numba-cuda's internals, and must end as its public one does.
    words = [at << 40 for at in range(sum(len(leaf.words()) for leaf in leaves_of(layout)))]
    launch.reset_mock()
    kernel.launch(4, words, ())
    with warnings.catch_warnings(action="ignore"):
        kernel._dispatcher[4, 256](tuple(words))
    ours, theirs = (as_the_driver_gets_it(*call.args) for call in launch.call_args_list)
    assert ours == theirs, (ours, theirs)
    (compiled,) = kernel._dispatcher.overloads.values()
    return compiled.library.get_asm_str()


if __name__ == "__main__":
    with (
        open(sys.argv[1], "rb") as file,
        mock.patch("cuda.core.launch") as launch,
        mock.patch.multiple(dispatcher, launch=launch, get_current_device=lambda: H100),
        mock.patch.object(devices, "get_context", return_value=SimpleNamespace(device=H100)),
        mock.patch.object(driver, "_to_core_stream", lambda stream: f"stream {stream}"),
        mock.patch.object(codegen.CUDACodeLibrary, "get_cufunc", loaded),
        mock.patch.object(linking, "_can_be_cached", return_value=False),
    ):
        print(json.dumps([ptx_of(*kernel, launch) for kernel in pickle.load(file)]))
