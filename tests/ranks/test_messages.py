"""The messages between masters and mirrors: how they are encoded, and when they travel."""

import time

import numpy as np
import pytest
from on_ranks import on_ranks

from sesqui.graph.exchange.links import Encoding, Kind, blocks_of, decode, encode, header_of, selected_in
from sesqui.graph.exchange.phase import Cargo, Phase, Work
from sesqui.runtime.bitmaps import bitmap_of
from sesqui.runtime.cluster import cluster_of

LISTED = 4096
HEADER_BYTES = 16


def _blocks(indices, peer):
    return blocks_of(indices, np.array([0] * (peer + 1) + [len(indices)]))


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("count", [0, 1, 255, 257, LISTED - 1, LISTED])
def test_a_message_takes_the_smallest_encoding(kind, count):
    [sender], [receiver] = _blocks(np.arange(LISTED) * 3, 1), _blocks(np.arange(LISTED) + 70, 0)
    chosen = np.sort(np.random.default_rng(count).choice(LISTED, count, replace=False))
    values = np.arange(3 * LISTED) / 7
    selected = bitmap_of(np.isin(np.arange(3 * LISTED), 3 * chosen) | (np.arange(3 * LISTED) % 3 == 1))
    message = encode(sender, selected_in(sender, selected), values if kind == Kind.SYNC else None, 1)

    costs = {Encoding.MASK: LISTED // 8, Encoding.POSITIONS: 2 * count} | (
        {Encoding.WHOLE: 0} if count == LISTED else {}
    )
    header = header_of(message)
    assert (header.kind, header.encoding, header.vertices) == (kind, min(costs, key=costs.get), count)
    assert len(message) == HEADER_BYTES + min(costs.values()) + (8 * count if kind == Kind.SYNC else 0)
    indices, arrived = decode(receiver, header, message, values.dtype)
    np.testing.assert_array_equal(indices, chosen + 70)
    if kind == Kind.SYNC:
        np.testing.assert_array_equal(arrived, values[3 * chosen])


@on_ranks(2)
def test_a_block_leaves_and_is_combined_while_both_ranks_still_compute(comm, tmp_path):
    """Each rank's tasks go on until rank 1 has combined the block that rank 0's first task wrote."""
    cluster, values, combined, received = cluster_of(comm), np.zeros(64), tmp_path / "combined", []
    tasks, combined_before = 2000, []

    def compute(task):
        if task == 0 and comm.rank == 0:
            values[:] = 5
        combined_before.append(combined.exists())
        if not combined_before[-1]:
            time.sleep(0.01)

    def receive(indices, arrived):
        received.append((indices.tolist(), arrived.tolist()))
        combined.touch()

    blocks = _blocks(np.arange(64), 1 - comm.rank)
    work = Work([(64 * task, 64 * task + 64) for task in range(tasks)], compute)
    Phase(cluster, *((blocks, []) if comm.rank == 0 else ([], blocks)), Cargo(None, values, receive), work).run()
    assert combined_before[-1]
    assert received == [([*range(64)], [5] * 64)] * comm.rank


@on_ranks(2)
def test_an_arrival_waits_for_the_task_that_writes_its_vertices(comm):
    cluster, values = cluster_of(comm), np.full(64, 5.0)

    def compute(task):
        time.sleep(0.005)
        if task == 19:
            values[:] = 1

    blocks, cargo = _blocks(np.arange(64), 1 - comm.rank), Cargo(None, values, lambda *sent: np.add.at(values, *sent))
    if comm.rank == 0:
        Phase(cluster, blocks, [], cargo, None).run()
    else:
        Phase(cluster, [], blocks, cargo, Work([(64 * at, 64 * at + 64) for at in range(19, -1, -1)], compute)).run()
        assert values.tolist() == [6] * 64
