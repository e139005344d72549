"""What every algorithm shares: threads, timing, stats and the optional check."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

from sesqui.algorithms.plain import PlainGraph, read_plainly
from sesqui.graph.graph import Graph
from sesqui.graph.result import Column, Result
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity, compile_clock, peak_bytes
from sesqui.runtime.threads import thread_count


class Options(TypedDict, total=False):
    """The keywords that every algorithm takes."""

    threads: int | None
    """By default the graph's, or else all the cores that this process may use."""
    verify: bool
    """Check the answer with code that shares nothing with the engine; raise `VerificationError` if it is wrong."""


@dataclass(frozen=True)
class Answer:
    columns: dict[str, Column]
    """All but the ids."""
    stats: dict[str, Any] = field(default_factory=dict)


def run_job(
    name: str,
    graph: Graph,
    compute: Callable[[], Answer],
    check: Callable[[PlainGraph, Result], None],
    summarise: Callable[[Result], dict[str, Any]],
    **options: Unpack[Options],
) -> Result:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    if not isinstance(graph, Graph):
        raise TypeError(f"{name}() takes a graph from sesqui.read or sesqui.from_edges, not {type(graph).__name__}")
    with graph.in_use(options.get("threads")):
        seconds, compiled_before = graph.stopwatch.seconds, compile_clock.compiled
        try:
            with graph.stopwatch.phase("compute"):
                answer = compute()
            result = Result({"id": Column(graph.ids), **answer.columns}, {"algorithm": name}, summarise)
            if options.get("verify"):
                with graph.stopwatch.phase("verify"), activity("Verifying"):
                    check(read_plainly(graph, result), result)
            result.stats |= {
                "vertices": graph.vertex_count,
                "edges": graph.edge_count,
                "directed": graph.directed,
                "weighted": graph.weighted,
                "ranks": 1,
                "threads": thread_count(),
                "placement": "1d",
                "mode": "sync",
                "device": "cpu",
                **answer.stats,
                "replication": 1.0,
                "edge_imbalance": 1.0,
                "bytes": {"within_rows": 0, "across_rows": 0},
                "seconds": dict.fromkeys(("read", "build", "compile", "compute", "write"), 0.0) | seconds,
                "kernels_compiled": compile_clock.compiled - compiled_before,
                "peak_bytes": peak_bytes(),
                "verified": bool(options.get("verify")),
            }
            return result
        finally:
            for of_this_run in ("compute", "compile", "verify"):
                seconds.pop(of_this_run, None)


def refuse_negative_weights(graph: Graph, algorithm: str) -> None:
    lightest = graph.shard.edges.lightest_edge
    if lightest is not None and lightest[0] < 0:
        src, dst = graph.ids_at(graph.shard.numbers[list(lightest[1:])]).to_pylist()
        raise InputError(
            f"{graph.source.name}: the edge from {src!r} to {dst!r} has the weight {lightest[0]:g}, "
            f"and {algorithm} needs weights of at least 0"
        )
