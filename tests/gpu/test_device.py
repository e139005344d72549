"""The device gives the CPU's answers, and every kernel that it takes for them compiles for an H100."""

import gc
import json
import os
import re
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from cuda_support import ROOT, SIMULATOR, assert_as_on_cpu, cases, device_in_place, edges
from on_ranks import on_ranks
from ranks_support import THRESHOLDS, skewed

import sesqui as sq
from sesqui.runtime.cuda import device as devices
from sesqui.runtime.cuda.arguments import Group, Kind, Leaf, flattened
from sesqui.runtime.cuda.memory import Buffer, Landings
from sesqui.vertex.cuda.board import receive_messages
from sesqui.vertex.cuda.supersteps import DeviceSupersteps

pytest.importorskip("numba_cuda")
ROOT_ID = int(edges(False).src[0])
CASES = cases(ROOT_ID)


@pytest.fixture(autouse=True)
def device():
    with device_in_place() as device:
        yield device


def alternating():
    """Small graphs would seldom pull."""
    return mock.patch.object(
        DeviceSupersteps, "_most_edges_to_push", lambda run: run._execution.rounds % 2 * -(2**62) + 2**61
    )


def in_degree_order(directed):
    star = np.arange(1, 40) * 2
    with mock.patch("sesqui.graph.ordering._FITS_THE_CACHE", 0):
        graph = sq.from_edges([*star, 7, 9, 11, 13], [*[41] * 39, 3, 5, 13, 41], directed=directed).build()
    assert graph.shard.masters.order is not None
    return graph


OWN_GRAPHS = {
    "cores": (lambda: skewed(20, 60).alone(), sq.cores),
    "components in degree order": (partial(in_degree_order, False), sq.components),
    "directed components in degree order": (partial(in_degree_order, True), sq.components),
    "bfs in degree order": (partial(in_degree_order, True), partial(sq.bfs, root=11)),
}


@cache
def checked(name):
    """The stats of a case, and the kernels that it launched."""
    graph, call = OWN_GRAPHS.get(name) or (edges(CASES[name][0]).alone, CASES[name][1])
    noting = mock.patch.object(devices.Launch, "__init__", autospec=True, side_effect=devices.Launch.__init__)
    with alternating(), noting as prepare:
        stats = assert_as_on_cpu(call, graph()).stats
    launches = [launch.args[2:] for launch in prepare.call_args_list]
    return stats, list(dict.fromkeys((kernel, flattened(arguments, [], [])) for kernel, arguments in launches))


@pytest.mark.parametrize("name", [*CASES, *OWN_GRAPHS])
def test_the_answer_is_the_cpus(name):
    assert set(checked(name)[0].get("directions", ["sweep"])) in ({"push", "pull"}, {"sweep"})


def test_the_graph_has_every_degree_class(device):
    for degrees in (shard := edges(False).alone().shard).in_degrees, shard.out_degrees:
        assert set(np.digitize(degrees, [device.geometry.warp, device.geometry.hub_degree])) == {0, 1, 2}


def test_a_search_chooses_its_directions():
    result = assert_as_on_cpu(CASES["bfs"][1], edges(False, directed=False).alone())
    assert set(result.stats["directions"]) == {"push", "pull"}


@pytest.mark.parametrize("name", ["bfs with parents", "pagerank"])
def test_warps_of_32(device, monkeypatch, name):
    monkeypatch.setattr(device, "geometry", devices.Geometry(warp=32, block=32, hub_degree=45, most_blocks=1))
    with alternating():
        assert_as_on_cpu(CASES[name][1], edges(False, directed=False).alone())


@pytest.mark.parametrize("vertices", [[], [5]])
def test_graphs_without_edges(vertices):
    graph = sq.from_edges([], [], vertices=vertices)
    for call in sq.components, partial(sq.pagerank, iterations=1), sq.cores, sq.components:
        assert_as_on_cpu(call, graph)


def test_a_growing_stream_keeps_its_components(device):
    from sesqui.subgraph.device_union_find import DeviceUnionFind

    with device.in_use(device):
        sets = DeviceUnionFind(device)
        for src, dst, size in ([1], [0], 3), ([4, 2], [1, 3], 5), ([6], [3], 7):
            sets.add(np.array(src), np.array(dst), size)
        assert sets.roots(8).tolist() == [0, 0, 2, 2, 0, 5, 2, 7]


def test_a_second_call_copies_only_counters_and_the_answer(device):
    graph, search = edges(False).alone(), partial(sq.bfs, root=ROOT_ID, device="cuda")
    first = search(graph)
    with (
        mock.patch.object(Buffer, "__init__", side_effect=AssertionError("it allocates")),
        mock.patch.object(Buffer, "write", autospec=True, side_effect=Buffer.write) as write,
        mock.patch.object(Buffer, "read", autospec=True, side_effect=Buffer.read) as read,
    ):
        np.testing.assert_array_equal(search(graph).values, first.values)
    assert [len(call.args[1]) for call in write.call_args_list] == [1]  # The seed.
    *counters, answer = (call.args[1].nbytes for call in read.call_args_list)
    assert (len(counters), answer) == (first.stats["rounds"] + 1, first.values.nbytes)
    assert max(counters) < 512


def test_a_dropped_graph_leaves_the_device():
    def buffers():
        gc.collect()
        return sum(type(one) is Buffer for one in gc.get_objects())

    before, graph = buffers(), skewed(20, 60).alone()
    sq.pagerank(graph, iterations=1, device="cuda")
    assert buffers() > before
    del graph
    assert buffers() == before


def test_a_result_is_not_overwritten_while_a_view_of_it_lives(device):
    from numba import cuda

    with device.in_use(device):
        new = partial(Landings(cuda).empty, 1 << 20, np.dtype(np.int32))
        view = new()[:4]
        address, second = view.ctypes.data, new()
        assert not np.shares_memory(view, second)
        del view
        assert new().ctypes.data == address


@on_ranks(2)
@pytest.mark.parametrize(
    ("name", "placement"),
    [
        ("bfs with parents", "hybrid-cut"),
        ("bfs", "1.5d"),
        ("sssp", "1d"),
        ("pagerank", "hybrid-cut"),
        ("float sum", "hybrid-cut"),
        ("risk", "1.5d"),
        ("components", "1d"),
    ],
)
def test_ranks(comm, name, placement):
    weighted, call = CASES[name]
    graph = edges(weighted).shared(comm, placement=placement, **THRESHOLDS)
    with device_in_place(), alternating():
        assert_as_on_cpu(call, graph, edges(weighted).alone())


@on_ranks(2)
def test_one_rank_without_memory_ends_all(comm):
    graph = edges(False).shared(comm, placement="1d").build()
    failure = RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")
    allocating = mock.patch.object(
        Buffer, "__init__", autospec=True, side_effect=failure if comm.rank else Buffer.__init__
    )
    with device_in_place(), allocating, pytest.raises(sq.InputError, match="too little memory"):
        sq.pagerank(graph, iterations=1, device="cuda")


@on_ranks(4)
@pytest.mark.parametrize("name", ["bfs", "pagerank"])
def test_relays(comm, name):
    graph = edges(False).shared(comm, grid="2x2", routing="relay", placement="hybrid-cut", **THRESHOLDS)
    assert len(graph.shard.flow().sources.levels) == len(graph.shard.flow().targets.levels) == 2
    with device_in_place():
        assert_as_on_cpu(CASES[name][1], graph, edges(False).alone())


def compiled_for_an_h100(kernels, folder):
    from numba import cloudpickle

    (folder / "kernels").write_bytes(cloudpickle.dumps(kernels))
    command = [sys.executable, Path(__file__).with_name("assemble.py"), folder / "kernels"]
    environment = os.environ | {SIMULATOR: "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def _halve(v, total, run):
    v.depth = v.depth / 2
    return False


_TABLE = np.arange(10_000.0)


def _look_up(values):
    values[0] = _TABLE[int(values[0])]


def _draw(values):
    values[0] = np.random.random()


def _use_numpy(values):
    x = np.abs(values[0])
    values[0] = np.exp(x) + np.sqrt(np.float32(x)) + np.floor(x) + np.power(x, 3) + np.sign(int(x))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The names and the PTX of the kernels that the cases launch, and the outcomes of users' functions."""
    # These differ from the others only in their atomics, or in what they shuffle.
    in_part = dict.fromkeys(("sssp with parents", "float sum", "float max", "cores", "widest path"), "push")
    in_part |= dict.fromkeys(("own combiner", "personalised pagerank", "hits"), "gather_rows")
    with device_in_place():
        launched = [
            (kernel, layout)
            for name in [*CASES, *OWN_GRAPHS]
            for kernel, layout in checked(name)[1]
            if in_part.get(name) in (None, kernel.function.__name__)
        ]
    kernels = [(kernel.function, kernel.bindings, layout) for kernel, layout in dict.fromkeys(launched)]
    # Only ranks launch this one, with the arguments of its sibling.
    kernels += [(receive_messages, *rest) for function, *rest in kernels if function.__name__ == "receive_totals"]
    function, bindings, layout = next(kernel for kernel in kernels if kernel[0].__name__ == "apply_touched")
    one_array = Group(tuple, (Leaf(Kind.BUFFER, np.dtype(np.float64)),))
    others = {_halve: (function, bindings | {"apply": _halve}, layout)}
    others |= {other: (other, {}, one_array) for other in (_look_up, _draw, _use_numpy)}
    ptxs = compiled_for_an_h100([*others.values(), *kernels], tmp_path_factory.mktemp("kernels"))
    names = [function.__name__ for function, _, _ in kernels]
    return list(zip(names, ptxs[len(others) :], strict=True)), dict(zip(others, ptxs, strict=False))


def test_every_kernel_compiles_for_an_h100(compiled):
    sources = [*(ROOT / "src/sesqui").glob("*/cuda/*.py"), ROOT / "src/sesqui/subgraph/device_union_find.py"]
    declared = r"@DeviceKernel\ndef (\w+)|DeviceKernel\(\w+\.(\w+)|applying\.(apply_\w+)"
    names = {"".join(found) for path in sources for found in re.findall(declared, path.read_text())}
    assert {name for name, _ in compiled[0]} == names
    for name, ptx in compiled[0]:
        assert ".target sm_90" in ptx, f"{name}: {ptx}"
        assert not re.search(r"\.local|\bcall", ptx), f"{name} has a stack"


def test_numpys_scalar_functions_compile(compiled):
    assert "sqrt.rn.f32" in compiled[1][_use_numpy]


@pytest.mark.parametrize(
    ("function", "cause"),
    [(_halve, "'depth' holds integers"), (_look_up, "too much global constant data"), (_draw, "")],
)
def test_what_the_compiler_refuses(compiled, function, cause):
    assert re.match(f"Refused: .*{cause}", compiled[1][function])
