"""Summing dependencies over many sources: who searches from which.

Searches that share nothing need no barrier, so where memory allows each thread takes sources of its own, and each
rank a copy of the graph. Otherwise all work on one search at a time.
"""

from threading import Event
from typing import Any

import numpy as np

from sesqui.graph.block import EdgeBlock
from sesqui.graph.loose_edges import block_of
from sesqui.graph.shard import Shard
from sesqui.runtime.arrays import Array
from sesqui.runtime.bulk import take
from sesqui.runtime.cluster import Cluster
from sesqui.runtime.progress import Activity, activity
from sesqui.runtime.threads import run_team, thread_count
from sesqui.vertex.searches.joint_search import JointSearch
from sesqui.vertex.searches.levels import BYTES_PER_VERTEX, new_search, search_from_each
from sesqui.vertex.searches.path_counts import PLAIN, WIDE

_MOST_COPIED = 1 << 25
"""The vertices and edges of a graph that every rank may hold whole."""
_BYTES_FOR_SEARCHES = 1 << 31
"""Or 16 for each edge, if that is more."""
_LEAST_FOR_JOINT_SEARCH = 1 << 20
_WORTH_A_THREAD = 1 << 16
_STEPS_PER_CALL = 1 << 24


def sum_dependencies(shard: Shard, is_source: Array, endpoints: bool) -> tuple[Array, dict[str, Any]]:
    """For each vertex, the sum over sources s and targets t of its fraction of the shortest paths; and the stats.

    Both arrays are in id order. The shard must have no parallel edges. Collective.
    """
    cluster, starts = shard.mirrors.cluster, shard.mirrors.master_starts
    own = np.flatnonzero(shard.masters.from_id_order(is_source) & (shard.out_degrees > 0))
    slots = np.concatenate(cluster.exchange([own + starts[cluster.rank]] * cluster.size))
    size, entries = int(starts[-1]), cluster.reduce(len(shard.edges))
    affordable = max(_BYTES_FOR_SEARCHES, 16 * entries) // (BYTES_PER_VERTEX * size + 1)
    crew = max(1, min(thread_count(), len(slots), affordable, len(slots) * (size + entries) // _WORTH_A_THREAD))
    if cluster.size > 1:
        is_joint = size + entries > _MOST_COPIED
    else:  # The levels of a mesh are too small to share.
        is_joint = 2 * crew <= thread_count() and entries >= _LEAST_FOR_JOINT_SEARCH and not shard.is_wide
    with activity("Searching from each source", len(slots)) as progress:
        if is_joint:
            scores = _jointly(shard, slots, endpoints, progress)
        elif cluster.size == 1:
            scores = _apart(shard.edges, slots, crew, endpoints, progress, cluster)
        else:
            progress.total = len(share := slots[cluster.rank :: cluster.size].copy())
            by_slot = _apart(_whole_graph(shard), share, crew, endpoints, progress, cluster)
            scores = np.sum(cluster.exchange(np.split(by_slot, starts[1:-1])), axis=0)
    return shard.masters.to_id_order(scores), {"searches": "joint" if is_joint else "apart", **shard.stats}


def _jointly(shard: Shard, slots: Array, endpoints: bool, progress: Activity) -> Array:
    search = JointSearch(shard, endpoints)
    for index in (slots - shard.mirrors.master_starts[shard.mirrors.cluster.rank]).tolist():
        search.run(index if 0 <= index < shard.masters.count else None)
        progress.done += 1
    return search.scores


def _apart(edges: EdgeBlock, sources: Array, crew: int, endpoints: bool, progress: Activity, cluster: Cluster) -> Array:
    """Each thread's sources are fixed beforehand, so that a run repeats to the last bit."""
    size, is_called_off = edges.by_target.rows, Event()
    per_call = _STEPS_PER_CALL // (size + len(edges) + 1) + 1

    def member(thread: int) -> Array:
        left, arithmetic = sources[thread::crew].copy(), PLAIN
        search = new_search(edges, arithmetic, np.zeros(size), endpoints)
        while len(left) and not is_called_off.is_set():
            done = arithmetic(search_from_each)(left[:per_call], search)
            if done < len(left[:per_call]):
                arithmetic, search = WIDE, new_search(edges, WIDE, search.scores, endpoints)
            left = left[done:]
            progress.done += done
            if thread == 0:
                cluster.poll()
        return search.scores

    scores, *others = run_team(crew, member, is_called_off.set)
    for more in others:
        scores += more
    return scores


def _whole_graph(shard: Shard) -> EdgeBlock:
    """The edges of all ranks, between slots. Collective."""
    mirrors, rows = shard.mirrors, shard.edges.by_source
    cluster, size = mirrors.cluster, int(mirrors.master_starts[-1])
    slots = np.append(np.arange(mirrors.start) + mirrors.master_starts[cluster.rank], mirrors.slots).astype(np.uint32)
    src, dst = (cluster.exchange([take(slots, end)] * cluster.size) for end in rows.chunk(0, rows.rows)[:2])
    return block_of(np.concatenate(src), np.concatenate(dst), size, shard.edges.symmetric)
