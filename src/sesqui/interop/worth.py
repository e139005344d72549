"""Whether a call is worth taking from NetworkX.

Converting a graph and loading Numba are paid once, and later calls are not known. So each graph, and the process, keeps
an account of what the declined calls would have saved, and we step in once that covers the cost.
"""

import math
import sys
from collections.abc import Hashable, Sized
from itertools import islice
from typing import Any

import networkx as nx

from sesqui.interop.info import FUNCTIONS, NAME

# In microseconds. An item is a node, or one neighbour of a node.
_LOADING = 500_000  # Half of what it takes: a process with one such call is likely to make more.
_CALL = 1_000
_CONVERSION_PER_ITEM = 0.1
_WEIGHTS_PER_ITEM = 0.1

_SHORT_SEARCH = 8_000
_NODES_PER_SEARCH_ITEM = 8  # Even our shortest search fills an array over all nodes.
_PROBES = 5
_LEAST_SHARE_OF_NODES = 0.1
_ACCOUNT = f"{NAME} account"
_process_account = {"forgone": 0.0}


def is_view(graph: Any) -> bool:
    return hasattr(graph, "_graph")


def _cache_of(graph: Any) -> dict[str, Any] | None:
    """NetworkX empties it whenever the graph changes."""
    is_kept = nx.config.cache_converted_graphs and not is_view(graph)
    return getattr(graph, "__networkx_cache__", None) if is_kept else None


def cached_conversion(graph: Any) -> Any:
    held = (_cache_of(graph) or {}).get("backends", {}).get(NAME, {})
    return next((one for one in held.values() if hasattr(one, "original")), None)


def why_not_worth(name: str, given: dict[str, Any]) -> str | None:
    graph, saving, cache = given["G"], FUNCTIONS[name].saving, _cache_of(given["G"])
    if saving == math.inf:
        return None
    if name == "shortest_path_length" and given["weight"] is not None:
        saving = FUNCTIONS["single_source_dijkstra_path_length"].saving
    is_search = FUNCTIONS[name].module == "paths"
    start = next((given[role] for role in ("source", "target", "n") if given.get(role) is not None), None)
    is_repeated = (is_search and start is None) or name == "betweenness_centrality"
    converting = _CONVERSION_PER_ITEM + _WEIGHTS_PER_ITEM * (given.get("weight") is not None)
    if cache is None and not is_repeated and saving <= converting:
        return "converting takes longer than NetworkX does, and would not be cached"
    if _asks_for_little(graph, given):
        return "only a small part of the graph is asked about"
    account = ({} if cache is None else cache).setdefault(_ACCOUNT, {"forgone": 0.0})
    if "items" not in account:
        account["items"] = len(graph) + sum(len(row) for _, row in graph.adjacency())
    repeats = (given.get("k") or len(graph)) if is_repeated else 1
    gain = repeats * saving * account["items"] - _CALL * (repeats if is_search else 1)
    if gain <= 0:
        return "the graph is too small to gain"
    if is_search and _searches_end_soon(name, given, start):
        return "the search reaches only a small part of the graph"
    account["forgone"] += gain
    net_gain = min(gain, account["forgone"] - converting * account["items"] * (not cached_conversion(graph)))
    if net_gain < 0:
        return "the gain does not yet pay for converting"
    _process_account["forgone"] += net_gain
    is_paid_for = "numba" in sys.modules or _process_account["forgone"] >= _LOADING
    return None if is_paid_for else "the gain does not yet pay for loading Numba"


def _asks_for_little(graph: Any, given: dict[str, Any]) -> bool:
    if (nodes := given.get("nodes")) is not None:
        return nodes in graph or not isinstance(nodes, Sized) or len(nodes) < _LEAST_SHARE_OF_NODES * len(graph)
    is_pair = given.get("source") is not None and given.get("target") is not None
    return is_pair or (given.get("cutoff") is not None and "weight" in given)


def _searches_end_soon(name: str, given: dict[str, Any], start: Hashable) -> bool:
    graph, cutoff = given["G"], given.get("cutoff")
    is_backward = graph.is_directed() and (name == "ancestors" or given.get("target") is not None)
    adjacency = graph._pred if is_backward else graph._adj  # The public views iterate far slower.

    def ends_soon(source: Hashable) -> bool:
        budget = _SHORT_SEARCH + len(graph) // _NODES_PER_SEARCH_ITEM
        seen, level, depth = {source}, {source}, 0
        while level and (cutoff is None or depth < cutoff):
            rows = [adjacency[node] for node in level]
            budget -= len(rows) + sum(map(len, rows))
            if budget < 0:
                return False
            level, depth = set().union(*rows) - seen, depth + 1
            seen |= level
        return True

    if start is not None:
        return start not in graph or ends_soon(start)
    probes = list(map(ends_soon, islice(graph, 0, None, len(graph) // _PROBES + 1)))
    return 2 * sum(probes) > len(probes)
