"""The collectives, and how they carry an error to every rank."""

from unittest.mock import patch

import numpy as np
import pytest
from on_ranks import on_ranks

from sesqui.runtime.cluster import cluster_of


@on_ranks(2, 3)
def test_an_exchange_in_small_pieces(comm):
    def part(source, target):
        return np.arange(37 * source * (target + 1)) + 1000 * source + target

    cluster = cluster_of(comm)
    with patch("sesqui.runtime.mpi.PIECE_BYTES", 64), cluster.together():
        arrived = cluster.exchange([part(comm.rank, target) for target in range(comm.size)])
    assert [got.tolist() for got in arrived] == [part(source, comm.rank).tolist() for source in range(comm.size)]


@on_ranks(3)
@pytest.mark.parametrize(
    "others_do",
    ["reduce", "all_gather", "gather_at_root", "poll", "nothing"],
)
def test_an_error_on_one_rank_reaches_all(comm, others_do):
    cluster = cluster_of(comm)

    def work():
        if comm.rank == 1:
            raise KeyError("lost")
        while others_do == "poll":
            cluster.poll()
        if others_do != "nothing":
            getattr(cluster, others_do)(1)

    with pytest.raises(KeyError, match="lost"), cluster.together():
        work()
    assert cluster.reduce(comm.rank) == 3
