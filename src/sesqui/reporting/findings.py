"""What a reader who wonders why the run was slow should look at first."""

from collections.abc import Iterator

from sesqui.graph.footprint import in_units
from sesqui.reporting.record import Record

_UNEVEN = 1.25
_MUCH_WAITING = 0.4
_MANY_COPIES = 2
_MANY_ROUNDS = 500
_ADVICE = {
    "read": "Parquet reads faster than text, and a .sesqui file from sesqui convert opens at once.",
    "build": "A .sesqui file from sesqui convert has its rows built; in Python, keep the graph for the next call.",
    "write": "Parquet and Arrow are written faster than CSV, and into a folder NAME/ all ranks write at once.",
    "verify": "The check reads the source again, and runs on one rank.",
}


def duration(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1000:.3g} ms" if seconds >= 1e-6 else "0 ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def findings(record: Record) -> Iterator[tuple[str, str]]:
    """Each is a fact, and what follows from it."""
    stats = record.stats
    yield _longest_phase(record)
    if stats.get("converged") is False:
        yield f"It stopped after {stats['rounds']:,} rounds without converging.", "A limit on the rounds ended it."
    if stats.get("rounds", 0) > _MANY_ROUNDS:
        advice = "Ranks meet in every synchronous round; try --mode async or fewer ranks."
        is_in_step = stats["ranks"] > 1 and stats["mode"] == "sync"
        yield f"It took {stats['rounds']:,} rounds.", advice if is_in_step else "Small rounds keep few threads busy."
    if stats.get("spilled_bytes"):
        yield f"{in_units(stats['spilled_bytes'])} of edges went to disk.", "A larger --memory would hold them."
    if stats["ranks"] > 1:
        yield from _of_ranks(record)


def _longest_phase(record: Record) -> tuple[str, str]:
    stats, seconds = record.stats, record.stats["seconds"]
    phase = max(seconds, key=seconds.get)
    fact = f"The longest phase was {phase}: {duration(seconds[phase])}, {seconds[phase] / sum(seconds.values()):.0%}."
    if phase == "compile" and stats["kernels_compiled"]:
        return fact, "Kernels were new here. The next run loads them, if the cache folder is writable."
    if phase == "compile":
        return fact, "No kernel was new: this is the fixed cost of starting Numba and loading them, once a process."
    if phase == "compute":
        return fact, f"That is {stats['edges'] / seconds[phase]:,.0f} of the input's edges a second."
    return fact, _ADVICE[phase]


def _of_ranks(record: Record) -> Iterator[tuple[str, str]]:
    stats, traces = record.stats, record.traces
    waiting = sum(trace.waited for trace in traces) / sum(trace.elapsed for trace in traces)
    if waiting > _MUCH_WAITING:
        busiest = min(range(len(traces)), key=lambda rank: traces[rank].waited)
        yield (
            f"Ranks spent {waiting:.0%} of their time exchanging or waiting; rank {busiest} the least.",
            "The usual causes are more ranks than cores, too small a graph, uneven loads, or a slow network.",
        )
    compare = "sesqui plan compares the placements."
    if stats.get("edge_imbalance", 1) > _UNEVEN:
        yield f"The fullest rank holds {stats['edge_imbalance']:.2f} times the mean of the edges.", compare
    if stats.get("replication", 1) > _MANY_COPIES:
        yield f"A vertex has {stats['replication']:.2f} copies on average, which rounds must keep up to date.", compare
