"""A maximal independent set, direction and loops ignored.

Each vertex has a priority, hashed from the seed and its place in the id order, and is a member unless a neighbour
of higher priority is. That is one answer, however the edges are shared out.
"""

from typing import Any, Unpack

import numpy as np

from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.graph import Graph
from sesqui.graph.ids.numbering import Numbering
from sesqui.graph.result import Column, Result
from sesqui.runtime.arrays import Array
from sesqui.runtime.checks import require_whole_number
from sesqui.subgraph.greedy_set import Contest
from sesqui.subgraph.homes import Homes
from sesqui.subgraph.options import require_sync
from sesqui.subgraph.part import Part, part_of
from sesqui.subgraph.rounds import Reduction, Rounds, narrow_numbers


def independent_set(
    graph: Graph, *, seed: int = 0, min_edges: int | None = None, mode: str = "auto", **options: Unpack[Options]
) -> Result:
    """Whether each vertex is a `member`. No two members are neighbours, and every other vertex has one for a neighbour.

    >>> import sesqui as sq
    >>> int(sq.independent_set(sq.from_edges([1, 2, 3], [2, 3, 1], vertices=[4])).values.sum())
    2
    """
    require_sync("independent_set", mode, options)
    require_whole_number("the seed", seed)

    def compute() -> Answer:
        rounds, part = Rounds(graph.cluster, min_edges), part_of(graph)
        reduction = _IndependentSet(graph.numbering, int(seed))
        rounds.run(reduction, part)
        return Answer({"member": Column(reduction.is_member)}, rounds.stats)

    return run_job("independent_set", graph, compute, _verify, _summarise, **options)


class _IndependentSet(Reduction):
    def __init__(self, numbering: Numbering, seed: int) -> None:
        self._numbering, self._seed = numbering, seed
        self.is_member = np.ones(len(numbering.ids), np.bool_)
        """By home. A vertex counts as a member until it is put out."""

    def _contest(self, part: Part) -> Contest:
        return Contest(narrow_numbers(self._numbering.cluster, part.numbers), part.src, part.dst, self._seed)

    def _put_out(self, numbers: Array) -> None:
        self.is_member[Homes(self._numbering, numbers).positions] = False

    def finish(self, part: Part) -> None:
        contest = self._contest(part)
        contest.settle()
        self._put_out(np.compress(contest.is_out, part.numbers))

    def shrink(self, part: Part, workers: int) -> Part:
        contest, homes = self._contest(part), Homes(self._numbering, part.numbers)
        has_lost, ranks_lost_on = contest.losers().astype(np.uint32), np.zeros(len(self.is_member), np.uint32)
        homes.combine(ranks_lost_on, has_lost, np.add)
        contest.settle(waiting=homes.fetch(ranks_lost_on) > has_lost)
        self._put_out(np.compress(contest.is_out, part.numbers))
        contest.is_out = ~homes.fetch(self.is_member)
        contest.drop_dead_edges()
        src, dst = contest.live_edges()
        return Part(part.numbers, src, dst).only(np.arange(len(src)))


def _summarise(result: Result) -> dict[str, Any]:
    return {"direction": "ignored", "members": result.cluster.reduce(int(result.values.sum()))}


def _verify(plain: PlainGraph, result: Result) -> None:
    is_member, no_loop = result.values, plain.src != plain.dst
    src, dst = plain.src[no_loop], plain.dst[no_loop]
    plain.require(~(is_member[src] & is_member[dst]), "it is a member, and so is a neighbour", src)
    is_covered = is_member.copy()
    is_covered[dst[is_member[src]]] = is_covered[src[is_member[dst]]] = True
    plain.require(is_covered, "neither it nor a neighbour is a member")
