"""Parts of even weight with few edges between them, on the simple undirected graph.

The edges are sorted into rows once, on disk where the memory runs out, and then only ever read in sequence.
"""

from collections.abc import Iterator
from os import PathLike
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from sesqui.algorithms.job import Answer, Options, run_job
from sesqui.algorithms.plain import PlainGraph
from sesqui.graph.edge_list import Chunk
from sesqui.graph.graph import Graph
from sesqui.graph.ids.coding import IdCoder
from sesqui.graph.partitioned import by_vertex, loose_edges, parts_at_homes
from sesqui.graph.result import Column, Result
from sesqui.io.formats.stored import StoredEdges
from sesqui.partitioning.streaming.files import name_of, read_weights
from sesqui.partitioning.streaming.methods import MEASURES, Request
from sesqui.partitioning.streaming.sorting import LooseEdges
from sesqui.partitioning.streaming.space import Space
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError, VerificationError
from sesqui.runtime.threads import use_threads
from sesqui.subgraph.part import held_edges


def partition(
    graph: Graph,
    parts: int,
    *,
    method: str = "stream",
    imbalance: float = 0.03,
    balance: str = "vertices",
    vertex_weights: Any = None,
    memory: float | str | None = None,
    spill_dir: str | PathLike[str] | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Result:
    """The `part` of each vertex, from 0 to `parts` - 1. Directions, loops, repeats and edge weights are ignored.

    `method` is `stream`, `greedy` or `multilevel`. No part is more than the fraction `imbalance` above the mean in
    what `balance` names: `vertices`, `edges`, `both`, or a column of the table or file `vertex_weights`. Where that
    could not be met, `stats["balanced"]` is false. Edges beyond `memory`, such as "512MB", go to files in `spill_dir`.
    Neither these two nor the threads or ranks change the answer, except that `multilevel` varies on several threads.

    >>> import sesqui as sq
    >>> halves = sq.partition(sq.from_edges([0, 1, 2, 3, 4, 5, 2], [1, 2, 0, 4, 5, 3, 3]), 2)
    >>> sorted(halves.ids[halves.values == part].tolist() for part in range(2)), halves.stats["cut_edges"]
    ([[0, 1, 2], [3, 4, 5]], 1)
    """

    def compute() -> Answer:
        request, space = Request(parts, method, imbalance, balance, seed), Space(memory, spill_dir)
        table = _weight_table(balance, vertex_weights)
        with use_threads(space.threads):
            edges, number_of_code = _read(graph, space)
            weights = by_vertex(graph.numbering, *table, name_of(vertex_weights), "weight") if table else None
            found, figures = parts_at_homes(edges, number_of_code, graph.numbering, request, weights)
        return Answer({"part": Column(found.astype(np.int64))}, figures)

    def check(plain: PlainGraph, result: Result) -> None:
        _verify(plain, result, imbalance, _weight_table(balance, vertex_weights))

    return run_job("partition", graph, compute, check, _summarise, **options)


def _weight_table(balance: str, table: Any) -> tuple[pa.Array, Array] | None:
    if table is None and balance not in MEASURES:
        raise InputError(f"balance must be {', '.join(MEASURES)} or a column of vertex_weights; not {balance!r}")
    if table is not None and balance in MEASURES:
        raise InputError(f"with vertex_weights, balance must name one of its columns, and not {balance!r}")
    return None if table is None else read_weights(table, balance)


def _read(graph: Graph, space: Space) -> tuple[LooseEdges, Array]:
    """This rank's edges, and the number of each code. A graph that does not hold its edges yet is not made to."""
    if graph.is_read or (graph.is_built and not isinstance(graph.source, StoredEdges)):
        numbers, makers = held_edges(graph, weighted=False)
        return loose_edges((make() for make in makers), space, borrows=graph.is_read), numbers.astype(np.uint32)
    with graph.stopwatch.phase("read"):
        coder = IdCoder(graph.source)
        edges = loose_edges(_streamed(graph, coder), space, borrows=False)
        pa.default_memory_pool().release_unused()
        met = graph.adopt_ids(coder)
        del coder
        return edges, met.by_code(met.numbers().astype(np.uint32))


def _streamed(graph: Graph, coder: IdCoder) -> Iterator[Chunk]:
    for chunk in graph.stream(coder):
        yield chunk
        if isinstance(graph.source, StoredEdges):
            graph.source.file.drop_pages()


def _summarise(result: Result) -> dict[str, Any]:
    stats = result.stats
    return {
        **{name: stats[name] for name in ("parts", "cut", "cut_edges", "communication_volume")},
        **{f"balance of {measure}": round(balance, 4) for measure, balance in stats["balance"].items()},
        "halo of each part": stats["halos"],
    }


def _verify(plain: PlainGraph, result: Result, imbalance: float, table: tuple[pa.Array, Array] | None) -> None:
    """Every vertex has a part, the parts are as even as is claimed, and the figures are those of this partition."""
    part, stats, count = result.values, result.stats, result.stats["parts"]
    plain.require((part >= 0) & (part < count), "there is no such part")
    src, dst = plain.distinct_edges(undirected=True)
    is_cut = part[src] != part[dst]
    halos = np.bincount(np.unique(src[is_cut] * count + part[dst[is_cut]]) % count, minlength=count)
    if stats["cut_edges"] != is_cut.sum() // 2 or stats["halos"] != halos.tolist():
        raise VerificationError("the cut or the halos are not those of the partition")
    weights = {"vertices": np.ones(len(part)), "edges": np.bincount(src, minlength=len(part))}
    for measure in stats["balance"]:
        if table:
            named = dict(zip(map(str, table[0].to_pylist()), table[1].tolist(), strict=True))
            weights[measure] = np.array([named[str(vertex)] for vertex in plain.ids.to_pylist()])
        loads = np.bincount(part, weights[measure], count)
        least = loads.mean() if (weights[measure] % 1).any() else np.ceil(loads.mean())
        is_claimed = stats["balanced"] or list(stats["balance"]) == ["vertices"]
        if is_claimed and loads.max() > max(loads.mean() * (1 + imbalance), least) * (1 + 1e-9):
            raise VerificationError(f"part {loads.argmax()} holds too much: {loads.max():g} in {measure}")
