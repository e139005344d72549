"""What every algorithm shares: threads, timing, stats and the optional check."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from sesqui.algorithms.plain import PlainGraph, plain_graph
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.graph.trace import Trace
from sesqui.io.source import Share
from sesqui.partitioning.policies import ArrangementOptions
from sesqui.runtime.checks import require_whole_number
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import Phase, activity, compile_clock, peak_bytes, wait_clock
from sesqui.runtime.threads import thread_count
from sesqui.vertex.direction import Thresholds
from sesqui.vertex.modes import StalledError

_RUN_ON_CUDA = ("bfs", "sssp", "pagerank", "cores", "components", "run")
"""An algorithm that is not named here refuses the device."""


class Options(ArrangementOptions, total=False):
    """The keywords that every algorithm takes."""

    threads: int | None
    """By default the graph's, or else all the cores that this process may use."""
    device: str
    """`cpu` or `cuda`."""
    verify: bool
    """Check the answer with code that shares nothing with the engine; raise `VerificationError` if it is wrong."""


class VertexOptions(Options, total=False):
    """And those of the vertex engine."""

    mode: str
    """`auto`, `sync`, `hybrid` or `async`."""
    pull_fraction: float | None
    pull_ratio: float | None
    """When a class of edges pulls, under the 1.5D placement."""


def engine_options(options: VertexOptions) -> dict[str, Any]:
    """What `run_program` takes of them."""
    given: Any = {name: value for name in ("pull_fraction", "pull_ratio") if (value := options.get(name)) is not None}
    mode, device = options.get("mode", "auto"), options.get("device", "cpu")
    if device == "cuda" and given:
        raise InputError(f"the device cuda keeps no classes of edges apart, so it takes no {min(given)}")
    mode = "sync" if (mode, device) == ("auto", "cuda") else mode
    return {"mode": mode, "device": device, "thresholds": Thresholds(**given)}


def _check_device(name: str, device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise InputError(f"device must be cpu or cuda, not {device!r}")
    if device == "cuda" and name not in _RUN_ON_CUDA:
        raise InputError(f"the device cuda runs {', '.join(_RUN_ON_CUDA)}; for {name}, use the device cpu")


def _device_stats(device: str, cluster: Cluster) -> dict[str, str]:
    """Opens the device, so that a missing one is refused before any edge is read."""
    if device == "cpu":
        return {"device": device}
    from sesqui.runtime.cuda.device import device_of

    return {"device": device, "device_name": device_of(cluster).name}


def check_round_limit(option: str, limit: int | None) -> None:
    if limit is not None:
        require_whole_number(option, limit, least=0)


@dataclass(frozen=True)
class Answer:
    columns: dict[str, Column]
    """All but the ids."""
    stats: dict[str, Any] = field(default_factory=dict)
    keys: dict[str, Column] | None = None
    """The columns that name a row, where rows are not vertices."""


def run_job(
    name: str,
    graph: Graph,
    compute: Callable[[], Answer],
    check: Callable[[PlainGraph, Result], None] | None,
    summarise: Callable[[Result], dict[str, Any]],
    **options: Unpack[VertexOptions],
) -> Result:
    if unknown := options.keys() - VertexOptions.__annotations__.keys():
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    if not isinstance(graph, Graph):
        raise TypeError(f"{name}() takes a graph from sesqui.read or sesqui.from_edges, not {type(graph).__name__}")
    cluster, device = graph.cluster, options.get("device", "cpu")
    _check_device(name, device)
    with graph.in_use(options.get("threads")):
        device_stats = _device_stats(device, cluster)
        graph.arrange(**{name: value for name, value in options.items() if name in ArrangementOptions.__annotations__})
        seconds, compiled_before, sent_before = (
            graph.stopwatch.seconds,
            compile_clock.compiled,
            cluster.bytes_sent.copy(),
        )
        graph.trace = trace = Trace(graph.arrangement)
        began, waited_before = time.perf_counter(), wait_clock.seconds
        try:
            with graph.stopwatch.phase("compute"):
                answer = _computed(graph, compute)
            trace.arrangement = graph.arrangement
            trace.sent = cluster.bytes_sent - sent_before
            stats = {
                "algorithm": name,
                "vertices": graph.vertex_count,
                "edges": graph.edge_count,
                "directed": graph.directed,
                "weighted": graph.weighted,
                "ranks": cluster.size,
                "grid": str(cluster.grid),
                "threads": thread_count(),
                "placement": "as read",
                "mode": "sync",
                **device_stats,
                "bytes": cluster.traffic_since(sent_before),
                **answer.stats,
                "verified": bool(options.get("verify")),
            }
            keys = {"id": Column(graph.ids)} if answer.keys is None else answer.keys
            parts = graph.source.id_parts(graph.ids, [*keys, *answer.columns]) if answer.keys is None else {}
            columns = keys | answer.columns | {name: Column(part) for name, part in parts.items()}
            result = Result(columns, stats, summarise, cluster, len(keys))
            trace.elapsed, trace.waited = time.perf_counter() - began, wait_clock.seconds - waited_before
            if check and options.get("verify"):
                with graph.stopwatch.phase("verify"), activity("Verifying"):
                    _verify_at_root(graph, result, check)
            result.trace, trace.edges_read, trace.peak_bytes = trace, graph.edges_read, peak_bytes()
            by_rank = cluster.all_gather((seconds, compile_clock.compiled - compiled_before, trace.peak_bytes))
            phases: list[Phase] = ["read", "build", "compile", "compute", "write"]
            phases += ["verify"] if stats["verified"] else []
            stats["seconds"] = {phase: max(own.get(phase, 0.0) for own, _, _ in by_rank) for phase in phases}
            stats["kernels_compiled"] = sum(compiled for _, compiled, _ in by_rank)
            stats["peak_bytes"] = max(peak for _, _, peak in by_rank)
            return result
        finally:
            graph.trace = None
            for of_this_run in ("compute", "compile", "verify"):
                seconds.pop(of_this_run, None)


def _computed(graph: Graph, compute: Callable[[], Answer]) -> Answer:
    """The placement `auto` starts again from a partition, if the graph turns out long and thin."""
    graph.is_placement_on_trial = graph.cluster.size > 1 and graph.arrangement.placement == "auto"
    try:
        return compute()
    except StalledError:
        graph.arrange(placement="stream")
    finally:
        graph.is_placement_on_trial = False
    return compute()


def _verify_at_root(graph: Graph, result: Result, check: Callable[[PlainGraph, Result], None]) -> None:
    share = Share(graph.cluster.rank, graph.cluster.size)
    shares = graph.cluster.gather_at_root((list(graph.source.edges(share)), list(graph.source.vertices(share))))
    rows = result.to_arrow()["id"].combine_chunks() if "id" in result.column_names else graph.ids
    whole, slices = result.collect(), graph.cluster.gather_at_root(rows)
    if shares is not None and whole is not None and slices is not None:
        batches = [batch for edges, _ in shares for batch in edges]
        further_ids = [ids for _, further in shares for ids in further]
        check(plain_graph(graph, batches, further_ids, pa.concat_arrays(slices)), whole)


def refuse_negative_weights(graph: Graph, algorithm: str) -> None:
    if (edge := graph.shard.negative_edge) is not None:
        src, dst = graph.ids_at(np.array(edge[1:])).to_pylist()
        raise InputError(
            f"{graph.source.name}: the edge from {src!r} to {dst!r} has the weight {edge[0]:g}, "
            f"and {algorithm} needs weights of at least 0"
        )
