"""What the device cannot do is refused in one message, and the benchmark runs from a bare source tree."""

import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from cuda_support import ROOT, SIMULATOR, WALKS, device_in_place, has_gpu
from ranks_support import skewed

import sesqui as sq
from sesqui.runtime.cuda.device import DeviceKernel
from sesqui.runtime.cuda.memory import Buffer

pytest.importorskip("numba_cuda")
NEIGHBOURHOOD = replace(WALKS, combine=sq.Neighbourhood(lambda values, own, scratch: own))
on_walks = partial(sq.run, seeds={1: 1.0}, rounds=1)


@pytest.fixture(autouse=True)
def device():
    with device_in_place() as device:
        yield device


def _asserting(v, total, run):
    if total < 0:
        raise ValueError
    return False


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (sq.triangles, "for triangles, use the device cpu"),
        (sq.label_propagation, "for label-propagation, use the device cpu"),
        (sq.leiden, "for leiden, use the device cpu"),
        (partial(sq.bfs, root=1, mode="async"), "sync mode only"),
        (partial(sq.pagerank, mode="hybrid"), "sync mode only"),
        (partial(sq.bfs, root=1, pull_ratio=2), "takes no pull_ratio"),
        (partial(on_walks, program=replace(WALKS, modes=("hybrid",))), "sync mode only"),
        (partial(on_walks, program=WALKS, debug=True), "debug runs uncompiled"),
        (partial(sq.run, program=NEIGHBOURHOOD), "a Neighbourhood does not run"),
        (partial(on_walks, program=replace(WALKS, apply=_asserting)), r"refusals.py, line \d+: .* cannot raise"),
    ],
)
def test_what_the_device_does_not_run(call, message):
    with pytest.raises(sq.InputError, match=message):
        call(sq.from_edges([1], [2]), device="cuda")


def test_an_unknown_device():
    with pytest.raises(sq.InputError, match="device must be cpu or cuda, not 'gpu'"):
        sq.components(sq.from_edges([1], [2]), device="gpu")


def test_a_host_array_is_no_argument(device):
    with pytest.raises(TypeError, match="not ndarray"):
        device.launch(DeviceKernel(print), (1, np.zeros(3)))


def test_too_little_memory(monkeypatch):
    graph, allocate = skewed(20, 60).alone(), Buffer.__init__

    def allocate_little(buffer, cuda, count, dtype):
        if count == len(graph.shard.edges):
            raise RuntimeError("Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")
        allocate(buffer, cuda, count, dtype)

    with monkeypatch.context() as patch:
        patch.setattr(Buffer, "__init__", allocate_little)
        with pytest.raises(sq.InputError, match=r"too little memory .* MB free.* more ranks"):
            sq.pagerank(graph, iterations=1, device="cuda")
    assert sq.pagerank(graph, iterations=1, device="cuda", verify=True).stats["verified"]


def run_module(module, *words, without=(), **environment):
    """In a process that cannot import some packages."""
    start = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({without!r})); sys.setswitchinterval(1e-5);"
        f"runpy.run_module({module!r}, run_name='__main__')"
    )
    command = [sys.executable, "-c", start, *words]
    return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(("without", "message"), [((), "needs an NVIDIA GPU"), (("numba.cuda",), "needs the extra")])
def test_no_device(without, message):
    words = "components", "examples/payments.csv", "--src=payer", "--dst=payee", "--device=cuda"
    process = run_module("sesqui", *words, without=without, CUDA_VISIBLE_DEVICES="", **{SIMULATOR: "0"})
    assert (process.returncode, process.stdout) == (2, "")
    assert message in process.stderr
    assert "Traceback" not in process.stderr


def test_the_benchmark_needs_none_of_the_other_packages():
    words = f"--scale={14 if has_gpu() else 4}", "--roots=1", "--rounds=1", "--trials=1"
    process = run_module("benchmarks.gpu", *words, without=("rich", "typer", "xxhash", "scipy", "mpi4py", "pandas"))
    assert process.returncode == 0, process.stderr
    assert [line.split()[1] for line in process.stdout.splitlines() if line.endswith("x |")] == [
        *("bfs", "pagerank", "components", "sssp")
    ]
    assert "All answers agree" in process.stdout


def test_the_benchmarks_peer_computes_pagerank(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.gpu import sparse_pagerank

    src, dst, *_ = skewed(50, 90)
    ranks, _ = sparse_pagerank(np, scipy.sparse, 50, src, dst, rounds=3, trials=1)
    expected = sq.pagerank(sq.from_edges(src, dst, directed=False, vertices=np.arange(50)), iterations=3)
    np.testing.assert_allclose(ranks, expected.values, rtol=1e-12)
