"""The summary of an answer that labels groups of vertices by ids."""

from typing import Any

import numpy as np

from sesqui.graph.edge_list import count_ends
from sesqui.graph.exchange.routes import Routes
from sesqui.graph.ids.id_table import distinct_of
from sesqui.graph.result import Result
from sesqui.runtime.arrays import Array, starts_of

_LARGEST_SHOWN = 5


def summarise_groups(result: Result, plural: str) -> dict[str, Any]:
    cluster = result.cluster
    facts: dict[str, Any] = {"direction": "ignored"}
    for name in result.label_numbers:
        sizes = np.sort(group_sizes(result, name))
        largest = np.sort(np.concatenate(cluster.all_gather(sizes[-_LARGEST_SHOWN:])))[::-1]
        suffix = "".join(name.partition("_")[1:]).replace("_", " at ")
        facts[f"{plural}{suffix}"] = cluster.reduce(len(sizes))
        facts[f"largest sizes{suffix}"] = largest[:_LARGEST_SHOWN].tolist()
        facts[f"single vertices{suffix}"] = cluster.reduce(int((sizes == 1).sum()))
    return facts


def group_sizes(result: Result, column: str) -> Array:
    """The sizes of this rank's share of the groups. Collective."""
    cluster, numbers = result.cluster, result.label_numbers[column]
    if cluster.size == 1:
        sizes = count_ends([numbers.astype(np.uint32, copy=False)], len(numbers))
    else:
        starts, (labels, places) = starts_of(np.array(cluster.all_gather(len(numbers)))), distinct_of(numbers)
        routes, sizes = Routes.by_ranges(cluster, labels, starts), np.zeros(len(numbers), np.int64)
        np.add.at(sizes, routes.send(labels) - starts[cluster.rank], routes.send(count_ends([places], len(labels))))
    return sizes[sizes > 0]
