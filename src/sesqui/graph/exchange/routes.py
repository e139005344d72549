"""Sending items to the ranks that are responsible for them, and bringing answers back."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_arrow, as_numpy, as_strings, string_parts
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import inverse, take
from sesqui.runtime.cluster import Cluster


class Routes:
    """A fixed rank for each of this rank's items. Making routes and using them are collective."""

    def __init__(self, cluster: Cluster, counts: Array, order: Array | None = None) -> None:
        """The first `counts[0]` items in `order` go to rank 0, and so on. Without `order`, they go as they stand."""
        self._cluster, self._order = cluster, order
        self._places = None if order is None else inverse(order)
        self._sent = starts_of(counts)
        received = cluster.exchange(list(np.asarray(counts, np.int64)[:, None]))
        self.received_starts = starts_of(np.concatenate(received))
        """What arrives from rank r starts at `received_starts[r]`, and keeps its sender's order."""

    @classmethod
    def to_ranks(cls, cluster: Cluster, ranks: Array) -> Self:
        counts = np.bincount(ranks, minlength=cluster.size)
        if (ranks[1:] >= ranks[:-1]).all():
            return cls(cluster, counts)
        return cls(cluster, counts, np.argsort(ranks.astype(np.min_scalar_type(cluster.size)), kind="stable"))

    @classmethod
    def by_ranges(cls, cluster: Cluster, keys: Array, starts: Array) -> Self:
        """Rank r is responsible for the keys from `starts[r]` up to the next rank's."""
        return cls.to_ranks(cluster, np.searchsorted(starts[1:-1], keys, "right"))

    def send(self, values: Array) -> Array:
        """Send a value per item, and return the values of the items that this rank is responsible for."""
        return self._move(values if self._order is None else take(values, self._order), self._sent)

    def reply(self, answers: Array) -> Array:
        """Answer each item that `send` brings, and return the answers to this rank's own items."""
        replies = self._move(answers, self.received_starts)
        return replies if self._places is None else take(replies, self._places)

    def send_ids(self, ids: pa.Array) -> pa.Array:
        return self._move_ids(ids if self._order is None else ids.take(as_arrow(self._order)), self._sent)

    def reply_ids(self, ids: pa.Array) -> pa.Array:
        replies = self._move_ids(ids, self.received_starts)
        return replies if self._places is None else replies.take(as_arrow(self._places))

    def _move(self, values: Array, starts: Array) -> Array:
        return joined(self._cluster.exchange(np.split(values, starts[1:-1])))

    def _move_ids(self, ids: pa.Array, starts: Array) -> pa.Array:
        if ids.type != pa.large_string():
            return as_arrow(self._move(as_numpy(ids), starts))
        offsets, data = string_parts(ids)
        lengths = self._move(np.diff(offsets), starts)
        return as_strings(starts_of(lengths), self._move(data[offsets[0] : offsets[-1]], offsets[starts] - offsets[0]))


def joined(parts: Sequence[Array]) -> Array:
    """`np.concatenate`, without a copy where only one part has items."""
    held = [part for part in parts if len(part)]
    return held[0] if len(held) == 1 else np.concatenate(parts)
