"""What every algorithm's command does: check the paths, run, and deliver the answer."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sesqui
from sesqui.cli.interrupts import unwinding
from sesqui.cli.joining import is_first
from sesqui.cli.options import Job
from sesqui.cli.outputs import check_outputs, deliver, has_table_target
from sesqui.cli.progress import display
from sesqui.cli.terminal import say, show_facts, show_rows
from sesqui.runtime.wording import figure

if TYPE_CHECKING:
    from sesqui import Result

_TOP_ROWS = 10


def run(
    job: Job,
    algorithm: Callable[..., "Result"],
    top: str | None = None,
    *,
    needs_weights: bool = False,
    **options: Any,
) -> None:
    """Run `algorithm` with its `options`. Under the title `top`, a summary lists the largest values."""
    from sesqui.io.atomic import whole_file

    tables = [value for value in options.values() if isinstance(value, Path)]
    check_outputs(job.output, job.stats, [*job.inputs, *filter(None, [job.vertices]), *tables], job.report)
    began = time.perf_counter()
    graph = job.open(needs_weights)
    result = algorithm(graph, **job.run_keywords(), **options)
    reported = graph if job.report else None
    del graph  # Writing can use its memory.

    if has_table_target(job.output):
        deliver(job.output, result.write)
    elapsed = time.perf_counter() - began  # The phases are each the slowest rank's, so their sum can be longer.
    if job.stats and is_first():
        with unwinding(), whole_file(job.stats) as file:
            file.write(json.dumps(result.stats, indent=2).encode() + b"\n")
    if job.report and reported is not None:
        with unwinding():
            sesqui.report(reported, result, job.report)

    if job.output:
        _show_brief(job, result, elapsed)
    elif not has_table_target(job.output):
        _show_summary(job, result, top, elapsed)
    if result.stats.get("converged") is False and options.get("iterations") is None and options.get("rounds") is None:
        say(f"Warning: the answer had not converged after {result.stats['rounds']:,} rounds.")


def _graph(stats: dict[str, Any]) -> str:
    direction = "directed" if stats["directed"] else "undirected"
    return f"{direction}, {stats['vertices']:,} vertices, {stats['edges']:,} edges"


def _facts(job: Job, result: "Result") -> dict[str, Any]:
    rounds = {"rounds": result.stats["rounds"]} if result.stats.get("rounds", 0) > 1 else {}
    return result.summary() | rounds | ({"verified": True} if job.verify else {})


def _show_brief(job: Job, result: "Result", elapsed: float) -> None:
    facts = [f"{name.replace('_', ' ')}: {figure(value)}" for name, value in _facts(job, result).items()]
    display.hide()
    say("; ".join([f"{result.stats['algorithm']}: {_graph(result.stats)}", *facts]))
    say(f"Wrote {job.output} in {elapsed:.2f} s.")


def _show_summary(job: Job, result: "Result", top: str | None, elapsed: float) -> None:
    facts = _facts(job, result)
    rows = [(str(vertex), figure(value)) for vertex, value in result.top(_TOP_ROWS)] if top else []
    stats = result.stats
    phases = [f"{phase} {seconds:.2f}" for phase, seconds in stats["seconds"].items() if seconds >= 0.005]
    seconds = f"{elapsed:.2f}" + (f" ({', '.join(phases)})" if phases else "")
    display.hide()
    show_facts({"graph": _graph(stats), **facts, "seconds": seconds})
    if top and rows:
        show_rows(top, result.column_names[:2], rows)
    print("\nAdd -o FILE to save the row of every vertex.")
