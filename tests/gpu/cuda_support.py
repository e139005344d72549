"""The device that the tests run on, and the cases that they run: a GPU where there is one, else Numba's simulator."""

import os
import runpy
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np
from ranks_support import skewed

import sesqui as sq
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.cuda.device import device_of

ROOT = Path(__file__).parents[2]
SIMULATOR = "NUMBA_ENABLE_CUDASIM"


@cache
def has_gpu():
    """Asked in another process, since the first import of numba.cuda chooses between a GPU and the simulator."""
    if not Path("/dev/nvidiactl").exists() and not Path("/dev/dxg").exists():
        return False
    question = "from numba import cuda; raise SystemExit(not cuda.is_available())"
    return os.environ.get(SIMULATOR, "0") == "0" and not subprocess.run([sys.executable, "-c", question]).returncode


@contextmanager
def device_in_place():
    from numba.core.config import reload_config

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)  # The simulator's threads wait less for each other, and race more.
    try:
        with mock.patch.dict(os.environ, {} if has_gpu() else {SIMULATOR: "1"}):
            reload_config()
            yield device_of(Cluster())
    finally:
        sys.setswitchinterval(interval)


def edges(weighted, directed=True):
    """Every degree class has members, in the device's own geometry, and the last word of a bitmap is partly used."""
    return skewed(*((70_001, 1_000_000) if has_gpu() else (70, 600)), weighted, directed)


def example(name):
    return runpy.run_path(str(ROOT / "examples" / "programs" / f"{name}.py"))["program"]


def _take_new_bits(v, bits, run):
    has_changed = bits & ~v.seen != 0
    v.seen |= bits
    run.sums.changed += has_changed
    return has_changed


def _own_bit(v, run):
    v.seen = 1 << v.number if v.number < 8 else 0
    return v.number < 8


# A narrow type and a combiner of the user's: no atomic serves either.
REACHED_FROM = sq.Program(
    state={"seen": np.uint8(0)},
    message=np.uint8,
    combine=sq.Combiner(lambda a, b: a | b, 0),
    sums=("changed",),
    init=_own_bit,
    scatter=lambda v, run: v.seen,
    apply=_take_new_bits,
)


def _count_walks(v, walks, run):
    v.last = walks
    v.walks += np.sqrt(np.abs(v.last))
    return True


WALKS = sq.Program(
    state={"walks": 0.0, "last": 0.0},
    message=float,
    combine=sq.SUM,
    along="in",
    scatter=lambda v, run: v.last / run.round if run.round else v.last,
    apply=_count_walks,
)
LARGEST_WALK = replace(WALKS, message=np.float32, combine=sq.MAX, gather=lambda last, weight, run: last - weight)


def cases(root):
    """By name: whether the graph has weights, and the call. The verifier checks the parents, which may differ."""
    return {
        "bfs": (False, partial(sq.bfs, root=root)),
        "bfs with parents": (False, partial(sq.bfs, root=root, parents=True, verify=True)),
        "sssp": (True, partial(sq.sssp, root=root)),
        "sssp with parents": (True, partial(sq.sssp, root=root, parents=True, verify=True)),
        "pagerank": (False, partial(sq.pagerank, iterations=2)),
        "personalised pagerank": (True, partial(sq.pagerank, personalize=[root], damping=0.1, tol=0.1, mode="sync")),
        "components": (False, lambda graph, **options: sq.components(graph.build(), **options)),
        "thresholds": (True, partial(sq.components, threshold=[17, 19])),
        "katz": (True, partial(sq.run, program=example("katz"), rounds=2)),
        "hits": (True, partial(sq.run, program=example("hits"), rounds=3)),
        "risk": (False, partial(sq.run, program=example("risk"), start={"id": [root], "risk": [1.0]})),
        "widest path": (True, partial(sq.run, program=example("widest_path"), roots=[root])),
        "own combiner": (False, partial(sq.run, program=REACHED_FROM, rounds=2)),
        "float sum": (False, partial(sq.run, program=WALKS, seeds={root: 1.0}, rounds=3)),
        "float max": (True, partial(sq.run, program=LARGEST_WALK, seeds={root: 1.0}, rounds=3)),
    }


def assert_as_on_cpu(call, graph, alone=None):
    result = call(graph, device="cuda")
    assert (result.stats["device"], result.stats["mode"]) == ("cuda", "sync")
    if (whole := result.collect()) is not None:
        is_interpreted = result.stats["algorithm"] == "run" and not has_gpu()  # Quicker than compiling, at this size.
        expected = call(alone or graph, **({"debug": True} if is_interpreted else {}))
        assert whole.to_arrow().schema == expected.to_arrow().schema
        for name in set(whole.column_names) - {"parent"}:
            if whole[name].dtype.kind == "f":
                np.testing.assert_allclose(whole[name], expected[name], rtol=1e-9)
            else:
                np.testing.assert_array_equal(whole[name], expected[name])
        assert whole.stats.get("converged") == expected.stats.get("converged")
    return result
