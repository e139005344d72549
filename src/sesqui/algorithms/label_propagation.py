"""Communities by label propagation: each vertex takes the label that is most common among its neighbours.

Neighbours are those at either end of an edge, so one that is linked both ways counts twice. Weights and loops do not
count. No fixed-size combiner finds the most common label, so the program sees whole neighbourhoods.
"""

from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.groups import summarise_groups
from sesqui.algorithms.job import Answer, VertexOptions, check_round_limit, engine_options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.ids.id_table import mix
from sesqui.graph.result import Column, Result
from sesqui.runtime.arrays import Array
from sesqui.vertex.combiners import Neighbourhood, most_common
from sesqui.vertex.engine import run_program
from sesqui.vertex.program import Program

_MOST_ROUNDS = 10_000


def _own_label(v: Any, run: Any) -> None:
    v.community = v.number


def _adopt(v: Any, label: int, run: Any) -> bool:
    has_changed = bool(label != v.community)
    v.community = label
    return has_changed


def _most_common_unless_own_ties(labels: Array, own: int, scratch: Array) -> Any:
    label, count = most_common(labels, scratch)
    for other in labels:
        count -= other == own
    return label if count else own


def _adopt_by_chance(v: Any, label: int, run: Any) -> bool:
    """Neighbours that always changed together could swap labels for ever. One that waits stays active."""
    wants_change = bool(label != v.community)
    if mix(np.uint64(v.number) + mix(np.uint64(run.round))) & np.uint64(3):
        v.community = label
    return wants_change


IN_STEP = Program(
    state={"community": np.int64(0)},
    form="simple",
    along="both",
    message=np.uint32,  # Labels are read at random, so half the size is nearly twice the speed.
    combine=Neighbourhood(lambda labels, own, scratch: most_common(labels, scratch)[0]),
    init=_own_label,
    scatter=lambda v, run: v.community,
    apply=_adopt,
)
CONVERGING = replace(IN_STEP, combine=Neighbourhood(_most_common_unless_own_ties), apply=_adopt_by_chance)


def label_propagation(graph: Graph, *, iterations: int | None = None, **options: Unpack[VertexOptions]) -> Result:
    """The `community` of each vertex, as the id whose label it took. Among equally common labels the smallest wins.

    With `iterations`, all vertices change together that many times, as in Graphalytics' CDLP. Without, it runs until
    every vertex has a most common label, on a schedule that depends on the graph alone.

    >>> import sesqui as sq
    >>> sq.label_propagation(sq.from_edges([1, 2, 3], [2, 3, 1]), iterations=2).values.tolist()
    [1, 1, 1]
    """
    check_round_limit("iterations", iterations)

    def compute() -> Answer:
        program, rounds = (CONVERGING, _MOST_ROUNDS) if iterations is None else (IN_STEP, iterations)
        if graph.vertex_count >= 2**32:
            program = replace(program, message=np.int64)
        outcome = run_program(graph, program, rounds=rounds, **engine_options(options))
        labels = outcome.state["community"]
        return Answer({"community": Column(graph.ids_at(labels), numbers=labels)}, outcome.stats)

    def check(plain: PlainGraph, result: Result) -> None:
        _verify(plain, plain.positions(result.to_arrow()["community"]), iterations)

    return run_job(
        "label-propagation", graph, compute, check, partial(summarise_groups, plural="communities"), **options
    )


def _verify(plain: PlainGraph, labels: Array, iterations: int | None) -> None:
    src, dst = plain.distinct_edges(undirected=False)
    src, dst, count = np.append(src, dst), np.append(dst, src), len(labels)

    def most_common_and_count(labels: Array) -> tuple[Array, Array]:
        pairs, counts = np.unique(dst * count + labels[src], return_counts=True)
        best = np.zeros(count, np.int64)
        np.maximum.at(best, pairs // count, counts * count + count - 1 - pairs % count)
        return np.where(best > 0, count - 1 - best % max(1, count), labels), best // max(1, count)

    plain.require(labels >= 0, "its label is not a vertex")
    if iterations is None:
        agreeing = np.bincount(dst[labels[src] == labels[dst]], minlength=count)
        plain.require(agreeing == most_common_and_count(labels)[1], "another label is more common around it")
        return
    expected = np.arange(count)
    for _ in range(iterations):
        expected = most_common_and_count(expected)[0]
    plain.require(labels == expected, "a plain iteration gives another label")
