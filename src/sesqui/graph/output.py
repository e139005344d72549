"""Writing a table whose rows lie on several ranks, in rank order."""

from collections.abc import Iterator
from os import PathLike
from typing import BinaryIO

import pyarrow as pa

from sesqui.io.atomic import is_folder_target
from sesqui.io.writers import write_part, write_table
from sesqui.runtime.cluster import Cluster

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


def _at_root(cluster: Cluster, table: pa.Table) -> Iterator[pa.RecordBatch]:
    own = table.to_batches(_ROWS_PER_BATCH)
    for rank, count in enumerate(cluster.all_gather(len(own))):
        for turn in range(count):
            if rank == 0:
                yield from own[turn : turn + 1] if cluster.rank == 0 else ()
            elif parts := cluster.gather_at_root(own[turn].serialize() if rank == cluster.rank else None):
                yield pa.ipc.read_record_batch(parts[rank], table.schema)
