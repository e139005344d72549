"""The object that NetworkX dispatches to. NumPy, Arrow and Numba load only once a call is accepted."""

import inspect
from collections.abc import Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from typing import Any

import networkx as nx

from sesqui.interop.info import FUNCTIONS
from sesqui.interop.worth import cached_conversion, is_view, why_not_worth
from sesqui.runtime.errors import InputError

_HOW_EDGES_ARE_SEEN = ("adjacency", "adj", "neighbors", "__getitem__", "__iter__")


class Backend:
    """It also has each of `FUNCTIONS`, with NetworkX's parameters."""

    @staticmethod
    def can_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
        """True, or the reason why not. What only the weights can show raises NotImplementedError later."""
        return _why_not_able(name, _arguments(name, args, kwargs)) or True

    @staticmethod
    def should_run(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
        """True, or the reason why not. NetworkX asks only where the caller did not name the back end."""
        return why_not_worth(name, _arguments(name, args, kwargs)) or True

    @staticmethod
    def convert_from_nx(graph: Any, **_: Any) -> Any:
        """One conversion serves all of NetworkX's cache keys, since it fetches each attribute when first asked."""
        from sesqui.interop.converted import Converted

        return cached_conversion(graph) or Converted(graph)

    @staticmethod
    def convert_to_nx(result: Any, **_: Any) -> Any:
        """Results have NetworkX's types already."""
        return result


def _call(name: str, converted: Any, /, *args: Any, **kwargs: Any) -> Any:
    if is_view(converted.original):  # NetworkX keeps a view's cache when the graph beneath it changes.
        converted = Backend.convert_from_nx(converted.original)
    function = getattr(import_module(f"sesqui.interop.{FUNCTIONS[name].module}"), name)
    try:
        return function(converted, *args, **kwargs)
    except InputError as error:
        raise NotImplementedError(str(error)) from error
    except TypeError:
        try:
            inspect.signature(function).bind(converted, *args, **kwargs)
        except TypeError as error:
            raise NotImplementedError(f"{name} has other parameters in this version of NetworkX") from error
        raise


for _name in FUNCTIONS:
    setattr(Backend, _name, staticmethod(partial(_call, _name)))


@cache
def _defaults(name: str) -> dict[str, Any]:
    parameters = inspect.signature(getattr(nx, name, None) or getattr(nx.community, name)).parameters
    return {parameter.name: parameter.default for parameter in parameters.values()}


def _arguments(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {**_defaults(name), **dict(zip(_defaults(name), args, strict=False)), **kwargs}


@cache
def _has_plain_edges(kind: type) -> bool:
    """A subclass may show other edges than it stores, as the complement graphs of `k_components` do."""
    base = nx.DiGraph if issubclass(kind, nx.DiGraph) else nx.Graph
    owners = (next((one for one in kind.__mro__ if name in vars(one)), None) for name in _HOW_EDGES_ARE_SEEN)
    return issubclass(kind, base) and set(owners) <= {nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph}


def _hides_direction(graph: Any) -> bool:
    """Whether it is an undirected view of a directed graph, perhaps through other views."""
    return is_view(graph) and not graph.is_directed() and (graph._graph.is_directed() or _hides_direction(graph._graph))


def _why_not_able(name: str, given: dict[str, Any]) -> str | None:
    graph, weight = given["G"], given.get("weight")
    kind: type = type(graph)
    if not _has_plain_edges(kind) or graph.is_directed() != isinstance(graph, nx.DiGraph):
        return "this class has its own idea of edges"
    if callable(weight):
        return "the weight is a function"
    if weight is not None and name in ("clustering", "average_clustering", "betweenness_centrality"):
        return "only the unweighted form is covered"
    if weight is not None and FUNCTIONS[name].module == "paths" and _hides_direction(graph):
        return "an undirected view of a directed graph may weigh an edge differently from each end"
    if given.get("algorithm", "kruskal") != "kruskal" or given.get("method", "dijkstra") != "dijkstra":
        return "only the default algorithm is covered"
    if name == "transitivity" and graph.is_directed():
        return "only undirected graphs are covered"
    return None
