"""Writing a graph in its stored form. Rank 0 writes, and holds one piece of another rank's at a time."""

import os
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from sesqui.graph.adjacency import Adjacency, build_adjacency
from sesqui.graph.edge_list import Chunk
from sesqui.graph.ids.coding import type_name
from sesqui.graph.ids.id_table import MOST_CODES, distinct_of
from sesqui.graph.output import in_rank_order
from sesqui.graph.shard import Shard
from sesqui.io.arrow import as_numpy, string_bytes, string_parts
from sesqui.io.atomic import check_writable, whole_file
from sesqui.io.formats.sections import Section, write_sections
from sesqui.io.formats.stored import STORED_ENDING
from sesqui.io.places.input_file import PathName
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity
from sesqui.runtime.threads import run_ranges

if TYPE_CHECKING:
    from sesqui.graph.graph import Graph

_PIECE_BYTES = 1 << 25
_ENTRIES_PER_TASK = 1 << 20


def save_graph(graph: "Graph", path: PathName) -> None:
    """Collective."""
    cluster = graph.cluster
    if not os.fspath(path).lower().endswith(STORED_ENDING):
        raise InputError(f"cannot save {path}: a stored graph's name ends in .sesqui; for other formats, use convert")
    if cluster.rank == 0:
        check_writable(path)
    if graph.vertex_count > MOST_CODES:
        raise InputError(f"a stored graph holds at most {MOST_CODES:,} vertices; write Parquet instead")
    if cluster.size == 1:
        shard = graph.shard
        sides = {"out": shard.edges.by_source} | ({"in": shard.edges.by_target} if graph.directed else {})
    else:
        shard = graph.view("as given", gathering="in")
        sides = {"out": _rows_of_masters(shard)}

    sections = _id_sections(cluster, graph.ids)
    if cluster.size > 1 or shard.masters.order is not None:
        sections["order"] = _section(cluster, shard.masters.numbers.astype(np.uint32))
    for side, rows in sides.items():
        sections[f"{side}_offsets"] = _offsets_section(cluster, rows.offsets)
        sections[f"{side}_neighbours"] = _section(cluster, rows.neighbours)
        if rows.weights is not None:
            sections[f"{side}_weights"] = _section(cluster, rows.weights)
    entries = sections["out_neighbours"].length
    facts: dict[str, Any] = {
        "directed": bool(graph.directed),
        "vertices": graph.vertex_count,
        "edges": int(graph.edge_count),
        "merged_repeats": int(graph.edge_count) - (entries if graph.directed else (entries + shard.loop_count) // 2),
        "parallel_entries": int(cluster.reduce(parallel_entries(sides["out"]))) if graph.weighted else 0,
        "weight_type": None if graph.weight_type is None else graph.weight_type.name,
        "id_parts": {name: type_name(part) for name, part in graph.source.id_parts(graph.ids, ()).items()},
        "locality": bool(shard.has_locality),
    }
    if cluster.rank == 0:
        with activity(f"Writing {path}"), whole_file(path) as file:
            write_sections(file, facts, sections)
    else:
        for section in sections.values():
            deque(section.parts, maxlen=0)


def _section(cluster: Cluster, own: Array) -> Section:
    pieces = np.array_split(own, own.nbytes // _PIECE_BYTES + 1)
    return Section(own.dtype, int(cluster.reduce(len(own))), in_rank_order(cluster, pieces))


def _offsets_section(cluster: Cluster, own: Array) -> Section:
    before = sum(cluster.all_gather(int(own[-1] - own[0]))[: cluster.rank])
    return _section(cluster, own[int(cluster.rank > 0) :] + (before - own[0]))


def _id_sections(cluster: Cluster, ids: pa.Array) -> dict[str, Section]:
    if ids.type != pa.large_string():
        return {"ids": _section(cluster, as_numpy(ids))}
    offsets = _offsets_section(cluster, string_parts(ids)[0])
    return {"id_offsets": offsets, "id_bytes": _section(cluster, string_bytes(ids))}


def _rows_of_masters(shard: Shard) -> Adjacency:
    """From a shard that holds every edge into its masters, their sources as slots in ascending order."""
    mirrors, held = shard.mirrors, shard.edges.by_source
    own = np.arange(mirrors.masters) + mirrors.master_starts[mirrors.cluster.rank]
    slots, places = distinct_of(mirrors.with_masters_values(own))

    def turned(make: Callable[[], Chunk]) -> list[Chunk]:
        src, dst, weight = make()
        return [Chunk(dst, take(places, src), weight)]

    makers = [partial(turned, make) for make in held.chunk_makers()]
    rows = build_adjacency(makers, shard.edges.in_degrees, shard.weight_type, merges_repeats=False)
    return Adjacency(rows.offsets[: mirrors.masters + 1], take(slots.astype(np.uint32), rows.neighbours), rows.weights)


def parallel_entries(rows: Adjacency) -> int:
    """How many entries have the neighbour of the one before them in their row."""

    def count(first: int, last: int) -> int:
        src, dst, _ = rows.chunk(first, last)
        return int(np.count_nonzero((src[1:] == src[:-1]) & (dst[1:] == dst[:-1])))

    return sum(run_ranges(count, rows.row_ranges(len(rows.neighbours) // _ENTRIES_PER_TASK + 1)))
