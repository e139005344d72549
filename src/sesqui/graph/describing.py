"""What `info` says of a graph."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from sesqui.graph.edge_list import narrowed
from sesqui.graph.footprint import Size, TooLargeError, in_units
from sesqui.graph.ids.coding import IdCoder, type_name
from sesqui.io.formats.stored import StoredEdges
from sesqui.runtime.arrays import Array, grown
from sesqui.runtime.bulk import take

if TYPE_CHECKING:
    from sesqui.graph.graph import Graph


class _Counts(NamedTuple):
    outward: Array
    inward: Array
    loops: int
    weight_bytes: int


def describe(graph: "Graph") -> dict[str, Any]:
    """Collective. A graph that is too large to hold is streamed, which tells all but its repeats."""
    total, source = graph.cluster.reduce, graph.source
    if isinstance(source, StoredEdges):
        source.file.check_all()
    try:
        shard = graph.shard
    except TooLargeError:
        if graph.cluster.size > 1 and graph.room.holds(graph.room.announced(source, graph.directed), for_rows=True):
            raise  # Only some ranks have found out.
        shard = None
    if shard is None:
        counts = streamed_counts(graph)
    else:
        weight_bytes = 0 if shard.weight_type is None else shard.weight_type.itemsize
        counts = _Counts(shard.out_degrees, shard.in_degrees, shard.loop_count, weight_bytes)
    entries = total(int(counts.outward.sum()))
    repeats = graph.edge_count - (entries if graph.directed else (entries + counts.loops) // 2)
    degrees = {"out-degree": counts.outward, "in-degree": counts.inward} if graph.directed else {"degree": counts[0]}
    string_bytes = total(graph.ids.nbytes) if graph.ids.type == pa.large_string() else 0
    size = Size(graph.vertex_count, graph.edge_count, graph.directed, counts.weight_bytes, string_bytes)
    advice = "; that does not fit, so run more --ranks on more hosts" if shard is None else ""
    return {
        "source": source.name,
        **source.describe(),
        "id type": type_name(graph.ids),
        "direction": "directed" if graph.directed else "undirected",
        "vertices": graph.vertex_count,
        "edges": graph.edge_count,
        "repeats merged": "not counted; the degrees include them" if shard is None else repeats,
        "loops": counts.loops,
        "vertices without edges": total(int(np.count_nonzero(counts.outward + counts.inward == 0))),
        "mean degree": round(entries / max(1, graph.vertex_count), 2),
        **{f"largest {name}": total(int(each.max(initial=0)), "max") for name, each in degrees.items()},
        "memory for a run": f"about {in_units(size.peak_of_run())} on one rank{advice}",
        "memory for components": f"about {in_units(size.peak_of_stream())}",
        "memory limit": in_units(graph.room.per_rank) + (" per rank" if graph.cluster.size > 1 else ""),
    }


def streamed_counts(graph: "Graph") -> _Counts:
    """From one pass over the source, which holds no edges. Collective."""
    coder, by_end, loops, weight_bytes = IdCoder(graph.source), [np.zeros(0, np.int64)] * 2, 0, 0
    for chunk in graph.stream(coder):
        by_end = [grown(counts, len(coder)) for counts in by_end]
        is_loop = chunk.src == chunk.dst
        np.add.at(by_end[0], chunk.src, 1)
        np.add.at(by_end[1], chunk.dst if graph.directed else chunk.dst[~is_loop], 1)
        loops += int(np.count_nonzero(is_loop))
        weight_bytes = max(weight_bytes, 0 if (held := narrowed(chunk).weight) is None else held.itemsize)
    met, reduce = graph.adopt_ids(coder), graph.cluster.reduce
    outward, inward = (met.combine_at_homes(take(grown(one, len(coder)), met.codes), np.add, 0) for one in by_end)
    if not graph.directed:
        outward = inward = outward + inward
    return _Counts(outward, inward, reduce(loops), reduce(weight_bytes, "max"))
