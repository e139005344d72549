"""Running a program in a process of its own, to learn its time and its peak memory."""

import os
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar, cast

R = TypeVar("R")

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

# A child's peak memory starts from its parent's, so a bare interpreter stands between us and the program.
_LAUNCHER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - began} {usage.ru_maxrss}", end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class BenchmarkError(Exception):
    """A program failed, or its answer was wrong."""


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_bytes: int


def sesqui(*arguments: Any) -> list[Any]:
    return [sys.executable, "-m", "sesqui", *arguments]


def run(command: Sequence[Any], threads: int) -> Finished:
    words = list(map(str, command))
    limits = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), str(threads))
    process = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *words],
        env=os.environ | limits,
        cwd=Path(__file__).parent.parent,
        capture_output=True,
        text=True,
    )
    output, _, usage = process.stdout.rpartition("\n")
    if process.returncode:
        raise BenchmarkError(f"{' '.join(words)} failed:\n{output}{process.stderr}")
    seconds, peak = usage.split()
    return Finished(output, float(seconds), int(peak) * _RSS_UNIT)


def call(function: Callable[[], R], threads: int) -> R:
    """What `function` returns in a fresh interpreter."""
    with TemporaryDirectory() as folder:
        parcel = Path(folder, "parcel")
        parcel.write_bytes(pickle.dumps(function))
        run([sys.executable, "-m", __name__, parcel], threads)
        return cast(R, pickle.loads(parcel.read_bytes()))


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


if __name__ == "__main__":
    parcel = Path(sys.argv[1])
    parcel.write_bytes(pickle.dumps(pickle.loads(parcel.read_bytes())()))
