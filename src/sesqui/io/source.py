"""What every source of edges looks like to the layers above."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa


class Share(NamedTuple):
    """Part `number`, from 0, of some disjoint parts of a source, which together hold every row once."""

    number: int = 0
    of: int = 1


@dataclass(frozen=True)
class EdgeBatch:
    """Some edges, checked: no nulls, no empty ids, no NaN.

    Ids are int64, uint64 or large_string. A text source picks the type per column and batch: an integer type
    if every id there is a plain integer, which is one that prints back as the same text. Weights keep their
    column's numeric type; from text they are int64 or float64, per batch.
    """

    src: pa.Array
    dst: pa.Array
    weight: pa.Array | None = None


class EdgeSource(ABC):
    """An opened source whose columns are checked. It can be read any number of times."""

    name: str
    """What messages call it."""
    directed: bool | None = None
    """What the format says, if it says."""
    weighted: bool = False
    ids_are_text: bool = False
    """Whether integer ids stand for their digits, so that they may become strings beside other ids."""

    is_volatile: bool = False
    """Whether a second pass might give other edges, as the caller's arrays or a query may."""

    @abstractmethod
    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        """Where `share` is this rank's, every rank must read to the end, and do nothing collective meanwhile."""

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        """Ids of further vertices, typed as in a batch. They may repeat, and may have edges."""
        return iter(())

    def estimated_edges(self) -> int | None:
        """About how many edges there are in all shares, from headers, metadata or sizes. No rows are read."""
        return None

    def least_edges(self) -> int:
        """How many there are at least. Unlike the estimate, this may have to open every file."""
        return self.estimated_edges() or 0

    def declared_vertices(self) -> int | None:
        """How many vertices a header says there are."""
        return None

    def id_parts(self, ids: pa.Array, taken: Collection[str]) -> dict[str, pa.Array]:
        """The parts of ids that were joined from several, under names that are not `taken`. Collective."""
        return {}

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """What was understood, such as the format and the columns, for `sesqui info`."""
