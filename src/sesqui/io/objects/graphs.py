"""NetworkX graphs and SciPy sparse arrays as sources. Neither library is imported: its objects bring it along."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.io.arrow import as_array, as_arrow
from sesqui.io.columns import IF_ANY
from sesqui.io.joined import require_square
from sesqui.io.objects.arrays import BATCH_ROWS
from sesqui.io.objects.networkx_walk import Walk
from sesqui.io.objects.sequences import as_column
from sesqui.io.places.input_file import Portion
from sesqui.io.source import EdgeBatch, EdgeSource, Share
from sesqui.io.text.lines import joined
from sesqui.io.values import RowError, refuse_nan, shown, typed_ids, typed_weights
from sesqui.runtime.arrays import Array
from sesqui.runtime.errors import InputError

_MOST_VERTICES = 2**32 - 2
_RELABEL = "relabel them with nx.convert_node_labels_to_integers, or call NetworkX's function with backend='sesqui'"


@dataclass(eq=False)
class HeldEdges(EdgeSource):
    """A whole graph that every rank holds, and of which each reads its share."""

    name: str
    facts: dict[str, str]
    ids: pa.Array
    src: Array
    """Positions in `ids`, as are `dst`."""
    dst: Array
    weight: pa.Array | None
    directed: bool | None = None
    ids_are_text: bool = False
    has_fixed_order: bool = True
    """If not, as where a graph was built from a set of strings, the first share is everything."""

    def __post_init__(self) -> None:
        self.weighted = self.weight is not None
        if self.weight is not None and pa.types.is_floating(self.weight.type):
            for first in range(0, len(self.src), BATCH_ROWS):
                batch = self._batch(slice(first, first + BATCH_ROWS))
                try:
                    refuse_nan([batch.src, batch.dst], batch.weight)
                except RowError as error:
                    raise InputError(f"{self.name}: {error}") from None

    def _batch(self, rows: slice) -> EdgeBatch:
        src, dst = (self.ids.take(as_arrow(end[rows])) for end in (self.src, self.dst))
        return EdgeBatch(src, dst, None if self.weight is None else self.weight[rows])

    def edges(self, share: Share) -> Iterator[EdgeBatch]:
        return map(self._batch, self._slices(len(self.src), share))

    def vertices(self, share: Share) -> Iterator[pa.Array]:
        return (self.ids[rows] for rows in self._slices(len(self.ids), share))

    def estimated_edges(self) -> int:
        return len(self.src)

    def declared_vertices(self) -> int:
        return len(self.ids)

    def describe(self) -> dict[str, str]:
        return self.facts

    def _slices(self, count: int, share: Share) -> Iterator[slice]:
        rows = range(0 if share.number else count)
        if self.has_fixed_order:
            rows = Portion(share.number, share.number + 1, share.of).scaled(count)
        return (slice(first, min(first + BATCH_ROWS, rows.stop)) for first in rows[::BATCH_ROWS])


def edges_of_object(obj: object, *, weight: Any, bipartite: bool) -> EdgeSource | None:
    """A copy of the edges of a NetworkX graph or a SciPy sparse array; None for anything else."""
    networkx, sparse = sys.modules.get("networkx"), sys.modules.get("scipy.sparse")
    if networkx and isinstance(obj, networkx.Graph):
        if bipartite:
            raise InputError("the nodes of a NetworkX graph are all distinct already; leave bipartite out")
        return _of_networkx(obj, weight)
    if sparse and sparse.issparse(obj):
        return _of_matrix(obj, weight, bipartite)
    return None


def _of_networkx(graph: Any, weight: Any) -> EdgeSource:
    name, walk = "the NetworkX graph", Walk(graph)
    facts = {"format": f"NetworkX {type(graph).__name__}"}
    ids, weights = _node_ids(walk.nodes), None
    if (attribute := weight_attribute(name, walk, weight)) is not None:
        facts["weight"] = f"attribute {attribute!r}"
        weights = edge_weights(name, walk, walk.values(attribute, 1), walk.nodes.__getitem__)
    return HeldEdges(name, facts, ids, walk.src, walk.dst, weights, graph.is_directed(), has_fixed_order=False)


def _node_ids(nodes: list[Any]) -> pa.Array:
    examples = dict(zip(map(type, nodes), nodes, strict=True)).values()
    for node in examples:
        if isinstance(node, bool) or not isinstance(node, str | Integral):
            raise InputError(f"the node {shown(node)} cannot be an id, as ids are integers or strings; {_RELABEL}")
    try:
        return typed_ids(as_array(as_column(nodes, "the list of nodes")), "a node")
    except (InputError, RowError) as error:
        raise InputError(f"the nodes of the NetworkX graph cannot be ids: {error}; {_RELABEL}") from None


def weight_attribute(
    name: str, walk: Walk, weight: Any, usual: Sequence[str] = ("weight",), declared: Sequence[str] = ()
) -> Any:
    """The edge attribute that `weight` asks for, if any. Letter case counts only where it has to."""
    if weight is None or weight is False:
        return None
    present = dict.fromkeys(chain(declared, chain.from_iterable(walk.attributes())))
    is_required = weight is not IF_ANY
    wanted = [weight] if is_required and weight is not True else usual
    for one in wanted:
        alike = [other for other in present if str(other).casefold() == str(one).casefold()]
        if one in present or len(alike) == 1:
            return one if one in present else alike[0]
    if not is_required:
        return None
    if not len(walk.src):
        return wanted[0]
    listing = f"they have {', '.join(map(shown, list(present)[:40]))}" if present else "they have none"
    raise InputError(f"the edges of {name} have no attribute {wanted[0]!r} for the weight; {listing}")


def edge_weights(name: str, walk: Walk, values: list[Any], id_at: Callable[[int], object]) -> pa.Array:
    kinds = set(map(type, values))
    if unfit := {kind for kind in kinds if not issubclass(kind, Real | Decimal) or issubclass(kind, bool)}:
        row = next(row for row, value in enumerate(values) if type(value) in unfit)
        edge = " -> ".join(shown(id_at(int(end[row]))) for end in (walk.src, walk.dst))
        raise InputError(f"{name}: the weight {shown(values[row])} of edge {edge} is not a number")
    if all(issubclass(kind, Integral) for kind in kinds):
        return as_array(as_column(values, f"the weight in {name}"))
    try:
        return as_arrow(np.array(values, np.float32 if kinds == {np.float32} else np.float64))
    except OverflowError:
        raise InputError(f"{name}: a weight is too large for a float") from None


def _of_matrix(matrix: Any, weight: Any, bipartite: bool) -> EdgeSource:
    name = "the sparse matrix"
    if matrix.ndim != 2:
        raise InputError(f"{name} must have two dimensions, but its shape is {matrix.shape}")
    rows, columns = matrix.shape
    if matrix.dtype.kind == "c":
        raise InputError(f"{name} is complex, so it is no graph: weights are real numbers")
    if not bipartite:
        require_square(name, rows, columns)
    if rows + columns * bipartite > _MOST_VERTICES:
        raise InputError(f"{name} is {rows} x {columns}, but one in memory may have {_MOST_VERTICES:,} vertices")
    if isinstance(weight, str | int) and not isinstance(weight, bool):
        raise InputError(f"{name} has no column {weight!r}; weight=True takes its entries as the weights")
    entries = matrix.tocsr(copy=True)
    entries.sum_duplicates()  # That is what repeated entries mean to SciPy.
    if matrix.format == "bsr":  # Its blocks are padded. In other formats a stored zero is an edge, as in csgraph.
        entries.eliminate_zeros()
    entries = entries.tocoo(copy=False)
    ids, dst, weights = as_arrow(np.arange(rows)), entries.col, None
    if bipartite:
        digits = as_arrow(np.arange(max(rows, columns))).cast(pa.large_string())
        ids = pa.concat_arrays([joined(["left:", digits[:rows]]), joined(["right:", digits[:columns]])])
        dst = dst + np.int64(rows)
    if weight is True or (weight is IF_ANY and entries.dtype != np.bool_):
        if entries.dtype.itemsize > 8:
            raise InputError(f"{name} holds {entries.dtype}, but weights have at most 64 bits; cast it to float64")
        data = entries.data.astype(np.uint8) if entries.dtype == np.bool_ else entries.data
        weights = typed_weights(as_arrow(data), name)
    return HeldEdges(name, {"format": f"SciPy {type(matrix).__name__}"}, ids, entries.row, dst, weights)
