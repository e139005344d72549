"""Compile pickled kernels for an H100 with the real compiler, which needs no GPU. Prints the PTX of each, as JSON."""

import json
import pickle
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

from numba import cuda
from numba.cuda import dispatcher

from sesqui.runtime.cuda.device import geometry_of
from sesqui.runtime.cuda.linking import entry_point

SM_90 = (9, 0)


def ptx_of(function, bindings, layout):
    ptx, _ = cuda.compile_ptx(*entry_point(function, bindings | geometry_of(132)._asdict(), layout), cc=SM_90)
    if ptxas := shutil.which("ptxas"):
        # It may be older than the compiler, and would then refuse the header alone.
        text = re.sub(r"^\.version .*", ".version 8.0", ptx, flags=re.MULTILINE)
        subprocess.run([ptxas, "-arch=sm_90", "-o", f"{sys.argv[1]}.cubin", "-"], input=text.encode(), check=True)
    return ptx


def outcome_of(kernel):
    try:
        return ptx_of(*kernel)
    except Exception as error:
        return f"Failed: {error}"


if __name__ == "__main__":
    # For a function that a kernel calls, numba-cuda asks the present device what to compile for.
    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=SM_90)
    with open(sys.argv[1], "rb") as file:
        print(json.dumps([outcome_of(kernel) for kernel in pickle.load(file)]))
