"""The summary of an answer that labels groups of vertices by ids."""

from typing import Any

import numpy as np
import pyarrow as pa

from sesqui.graph.edge_list import count_ends
from sesqui.graph.id_table import distinct_of
from sesqui.graph.ids import lower_bound, order_of, positions_in, take_ids
from sesqui.graph.result import Result
from sesqui.graph.routes import Routes
from sesqui.io.arrow import as_array, as_numpy
from sesqui.runtime.arrays import Array, starts_of
from sesqui.runtime.bulk import take
from sesqui.runtime.cluster import Cluster

_LARGEST_SHOWN = 5


def summarise_groups(result: Result, plural: str) -> dict[str, Any]:
    cluster = result.cluster
    facts: dict[str, Any] = {"direction": "ignored"}
    for name in result.column_names[1:]:
        sizes = np.sort(group_sizes(result, name))
        largest = np.sort(np.concatenate(cluster.all_gather(sizes[-_LARGEST_SHOWN:])))[::-1]
        suffix = "".join(name.partition("_")[1:]).replace("_", " at ")
        facts[f"{plural}{suffix}"] = cluster.reduce(len(sizes))
        facts[f"largest sizes{suffix}"] = largest[:_LARGEST_SHOWN].tolist()
        facts[f"single vertices{suffix}"] = cluster.reduce(int((sizes == 1).sum()))
    return facts


def group_sizes(result: Result, column: str) -> Array:
    """The sizes of this rank's share of the groups. Collective."""
    if (numbers := result.numbers_in(column)) is not None:
        return _sizes_by_number(result.cluster, numbers)
    table = result.to_arrow()
    return _sizes(result.cluster, as_array(table["id"]), as_array(table[column]))


def _sizes_by_number(cluster: Cluster, numbers: Array) -> Array:
    if cluster.size == 1:
        sizes = count_ends([numbers.astype(np.uint32, copy=False)], len(numbers))
    else:
        starts, (labels, places) = starts_of(np.array(cluster.all_gather(len(numbers)))), distinct_of(numbers)
        routes, sizes = Routes.by_ranges(cluster, labels, starts), np.zeros(len(numbers), np.int64)
        np.add.at(sizes, routes.send(labels) - starts[cluster.rank], routes.send(count_ends([places], len(labels))))
    return sizes[sizes > 0]


def _sizes(cluster: Cluster, ids: pa.Array, labels: pa.Array) -> Array:
    """The sizes of the groups whose labels are among this rank's ids."""
    labels, counts = labels.value_counts().flatten()
    if cluster.size == 1:
        return as_numpy(counts)
    order = order_of(labels)
    labels, cuts = take_ids(labels, order), [len(labels)]
    for first in reversed(cluster.all_gather(ids[:1].to_pylist())):
        cuts.insert(0, lower_bound(labels, first[0]) if first else cuts[0])
    routes, sizes = Routes(cluster, np.diff(cuts)), np.zeros(len(ids), np.int64)
    np.add.at(sizes, positions_in(ids, routes.send_ids(labels)), routes.send(take(as_numpy(counts), order)))
    return sizes[sizes > 0]
