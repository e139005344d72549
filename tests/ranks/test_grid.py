"""The 1.5D grid: where edges lie, which way messages go, and that answers stay the same."""

from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from on_ranks import on_ranks
from ranks_support import EXTREME, HIGH, PLACEMENTS, THRESHOLDS, assert_programs_agree, assert_same, once, skewed

import sesqui as sq
from sesqui.algorithms.bfs import BFS_TREE
from sesqui.graph.exchange.links import decode
from sesqui.graph.graph import Graph
from sesqui.io.generators import kronecker
from sesqui.io.source import Share
from sesqui.partitioning.policies import Arrangement
from sesqui.runtime.cluster import cluster_of
from sesqui.runtime.grid import Grid
from sesqui.vertex.engine import run_program

EDGES = skewed()._replace(vertices=list(range(400)))  # So an id is its own number.
ROOT = np.bincount(EDGES.src).argmax().item()
GRIDS = {4: [(2, 2)], 6: [(2, 3), (3, 2)]}


def _classes(ends):
    return ["E" if degree > EXTREME else "H" if degree > HIGH else "R" for degree in np.bincount(ends, minlength=400)]


def _owners(comm, shard):
    return {vertex: rank for rank, own in enumerate(comm.allgather(shard.masters.numbers.tolist())) for vertex in own}


def _held(edges, ids):
    rows = edges.by_source
    return sorted(zip(np.repeat(ids, rows.degrees()).tolist(), ids[rows.neighbours].tolist(), strict=True))


@on_ranks(*GRIDS)
@pytest.mark.parametrize("directed", [True, False])
def test_each_edge_is_where_its_class_says(comm, directed):
    pairs = list(zip(EDGES.src.tolist(), EDGES.dst.tolist(), strict=True))
    pairs += [] if directed else [(v, u) for u, v in pairs if u != v]
    as_source, as_target = (_classes(ends) for ends in zip(*pairs, strict=True))
    for rows, columns in GRIDS[comm.size]:
        graph = EDGES._replace(directed=directed).shared(comm, grid=(rows, columns), placement="1.5d", **THRESHOLDS)
        shard = graph.shard
        owner, ids = _owners(comm, shard), shard.mirrors.with_masters_values(shard.masters.numbers)
        expected, second_copies = {}, []
        for u, v in sorted(set(pairs)):
            label = f"{as_source[u]}->{as_target[v]}"
            label = label if "R" in label else "EH->EH"
            crossing = owner[v] // columns * columns + owner[u] % columns
            holder = {"EH->EH": crossing, "H->R": crossing, "E->R": owner[v]}.get(label, owner[u])
            expected.setdefault(label, []).extend([(u, v)] * (holder == comm.rank))
            second_copies += [(u, v)] * (label == "R->R" and owner[v] == comm.rank)
        assert len(expected) == 6
        assert {block.kind.label: _held(block.edges, ids) for block in shard.blocks} == expected
        assert _held(shard.edges, ids) == sorted(edge for edges in expected.values() for edge in edges)
        assert _held(shard.second_copies.edges, ids) == second_copies


@on_ranks(*GRIDS)
@pytest.mark.parametrize("placement", PLACEMENTS)
def test_a_relayed_message_never_leaves_its_row_or_column(comm, placement):
    def bytes_off_the_cross(grid, routing):
        graph = EDGES.shared(comm, grid=grid, placement=placement, routing=routing, **THRESHOLDS).build()
        before = graph.cluster.bytes_sent.copy()
        # Putting the answer back in id order is no part of the rounds.
        with patch.object(type(graph.shard.masters), "to_id_order", lambda _, field: field), graph.in_use():
            run_program(graph, BFS_TREE, seeds={ROOT: ROOT})
            sq.pagerank(graph, iterations=2)
        row, column = np.divmod(np.arange(comm.size), grid[1])
        sent = graph.cluster.bytes_sent - before
        assert sent.sum() > 0
        return comm.allreduce(sent[(row != row[comm.rank]) & (column != column[comm.rank])].sum())

    for grid in GRIDS[comm.size]:
        assert bytes_off_the_cross(grid, "relay") == 0 < bytes_off_the_cross(grid, "direct")


@on_ranks(*GRIDS)
def test_a_high_sources_value_crosses_into_a_row_once(comm):
    as_source = _classes(EDGES.src)
    for rows, columns in GRIDS[comm.size]:
        graph = EDGES.shared(comm, grid=(rows, columns), placement="1.5d", routing="relay", **THRESHOLDS).build()
        shard, row, crossed = graph.shard, comm.rank // columns, []
        owner, ids = _owners(comm, shard), shard.mirrors.with_masters_values(shard.masters.numbers)

        def watched(block, *message, columns=columns, row=row, crossed=crossed, shard=shard, ids=ids):
            indices, values = decode(block, *message)
            if block.peer // columns != row:  # What a master receives is a partial sum, not a source's value.
                crossed += [(vertex, row) for vertex in ids[indices[indices >= shard.masters.count]].tolist()]
            return indices, values

        with patch("sesqui.graph.exchange.phase.decode", watched):
            sq.pagerank(graph, iterations=1)
        crossings = Counter(entry for entry in comm.allreduce(crossed) if as_source[entry[0]] == "H")
        needed = {
            (u, owner[v] // columns)
            for u, v in zip(EDGES.src.tolist(), EDGES.dst.tolist(), strict=True)
            if as_source[u] == "H" and owner[u] // columns != owner[v] // columns
        }
        assert needed
        assert crossings == dict.fromkeys(needed, 1)


@on_ranks(*GRIDS)
@pytest.mark.parametrize("placement", [*PLACEMENTS, "auto"])
@pytest.mark.parametrize("weighted", [False, True])
def test_relayed_programs_give_one_ranks_answer(comm, placement, weighted):
    edges = skewed(weighted=weighted)
    for grid in GRIDS[comm.size]:
        routing = "auto" if placement == "auto" else "relay"
        graph = edges.shared(comm, grid=grid, placement=placement, routing=routing, **THRESHOLDS)
        assert_programs_agree(graph, edges.alone(), ROOT)


@on_ranks(5)
@pytest.mark.parametrize("hosts", ["aaabb", "abcab", "abbbb"])
def test_ranks_that_form_no_grid(comm, tmp_path, hosts):
    from sesqui.runtime.mpi import MpiCluster  # Importing it starts MPI.

    path = tmp_path / "edges.txt"
    once(comm, lambda: np.savetxt(path, np.transpose(EDGES[:2]), "%d"))
    alone, arrangement = sq.read(path), Arrangement("1.5d", "relay", HIGH, EXTREME)
    graph = Graph(alone.source, cluster=MpiCluster(comm, Grid(hosts)), arrangement=arrangement)
    assert_programs_agree(graph, alone, ROOT)


@on_ranks(4)
def test_classes_take_different_directions_in_one_round(comm):
    source = kronecker(14, 16, seed=1)
    graph = Graph(source, False, cluster=cluster_of(comm, "2x2"), arrangement=Arrangement("1.5d", "relay"))
    alone, rounds = Graph(source, False), []
    for root in next(source.edges(Share())).src[:4].to_pylist():
        result = sq.bfs(graph, root)
        assert_same(result, lambda root=root: sq.bfs(alone, root))
        rounds += result.stats["directions_by_class"]
    assert any({"push", "pull"} <= set(directions.values()) for directions in rounds)


@on_ranks(4)
@pytest.mark.parametrize(("fraction", "ratio", "direction"), [(0, 1e9, "pull"), (1, 0, "push")])
def test_the_thresholds_set_every_class_direction(comm, fraction, ratio, direction):
    edges = skewed(directed=False)
    graph, root = edges.shared(comm, placement="1.5d", grid="2x2", **THRESHOLDS), int(edges.src[0])
    result = sq.bfs(graph, root, pull_fraction=fraction, pull_ratio=ratio)
    assert_same(result, lambda: sq.bfs(edges.alone(), root))
    rounds = result.stats["directions_by_class"]
    assert {taken for classes in rounds for label, taken in classes.items() if label != "round"} == {direction}
