"""Writing a table whose rows lie on several ranks, in rank order."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from typing import Any, BinaryIO, TypeVar

import pyarrow as pa

from sesqui.io.atomic import is_folder_target
from sesqui.io.writers import write_part, write_table
from sesqui.runtime.cluster import Cluster

T = TypeVar("T")

_ROWS_PER_BATCH = 1 << 18


def write_rows(cluster: Cluster, table: pa.Table, target: str | PathLike[str] | BinaryIO) -> None:
    """Into a folder each rank writes a part. Else rank 0 writes, and holds one batch of another rank's at a time."""
    root_target = cluster.all_gather(target if isinstance(target, str) else "")[0]
    if is_folder_target(root_target):
        write_part(root_target, table.schema, table.to_batches(), cluster)
        return
    batches = _at_root(cluster, table)
    if cluster.rank == 0:
        write_table(target, table.schema, batches)
    else:
        list(batches)


def in_rank_order(cluster: Cluster, own: Sequence[T], pack: Callable[[T], Any] = lambda item: item) -> Iterator[Any]:
    """On rank 0, its own items and then every other rank's, packed. The others must exhaust it, and get nothing."""
    counts = cluster.all_gather(len(own))
    if cluster.rank == 0:
        yield from own
    for rank, count in enumerate(counts[1:], 1):
        for turn in range(count):
            if parts := cluster.gather_at_root(pack(own[turn]) if rank == cluster.rank else None):
                yield parts[rank]


def _at_root(cluster: Cluster, table: pa.Table) -> Iterator[pa.RecordBatch]:
    # Pickling a slice would take the whole of its buffers along.
    for batch in in_rank_order(cluster, table.to_batches(_ROWS_PER_BATCH), pa.RecordBatch.serialize):
        yield batch if isinstance(batch, pa.RecordBatch) else pa.ipc.read_record_batch(batch, table.schema)
