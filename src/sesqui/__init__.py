"""Sesqui: a graph-computing engine for large edge tables.

>>> import sesqui as sq
>>> sq.components(sq.from_edges(["a", "c"], ["b", "d"])).values.tolist()
['a', 'a', 'c', 'c']
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sesqui.runtime.errors import InputError, ProgramError, VerificationError

if TYPE_CHECKING:
    from sesqui.algorithms.betweenness import betweenness
    from sesqui.algorithms.bfs import bfs
    from sesqui.algorithms.clustering import clustering
    from sesqui.algorithms.components import components
    from sesqui.algorithms.convert import convert
    from sesqui.algorithms.cores import cores
    from sesqui.algorithms.forest import forest
    from sesqui.algorithms.graph500 import graph500
    from sesqui.algorithms.independent_set import independent_set
    from sesqui.algorithms.label_propagation import label_propagation
    from sesqui.algorithms.leiden import leiden
    from sesqui.algorithms.pagerank import pagerank
    from sesqui.algorithms.partition import partition
    from sesqui.algorithms.plan import plan
    from sesqui.algorithms.run import run
    from sesqui.algorithms.sssp import sssp
    from sesqui.algorithms.strong_components import strong_components
    from sesqui.algorithms.triangles import triangle_count, triangles
    from sesqui.graph.graph import Graph
    from sesqui.graph.opening import from_edges, read
    from sesqui.graph.result import Result
    from sesqui.reporting.report import report
    from sesqui.vertex.combiners import ANY, MAX, MIN, SUM, Combiner, Neighbourhood, most_common
    from sesqui.vertex.program import Program

__version__ = "0.1.0"
__all__ = [
    "ANY",
    "MAX",
    "MIN",
    "SUM",
    "Combiner",
    "Graph",
    "InputError",
    "Neighbourhood",
    "Program",
    "ProgramError",
    "Result",
    "VerificationError",
    "betweenness",
    "bfs",
    "clustering",
    "components",
    "convert",
    "cores",
    "forest",
    "from_edges",
    "graph500",
    "independent_set",
    "label_propagation",
    "leiden",
    "most_common",
    "pagerank",
    "partition",
    "plan",
    "read",
    "report",
    "run",
    "sssp",
    "strong_components",
    "triangle_count",
    "triangles",
]

# Names load on first use, so that `sesqui --help` imports neither Arrow nor NumPy. An algorithm's module has its name.
_MODULES = {
    "Graph": "graph.graph",
    "from_edges": "graph.opening",
    "read": "graph.opening",
    "Result": "graph.result",
    "report": "reporting.report",
    "triangle_count": "algorithms.triangles",
    "Program": "vertex.program",
    **dict.fromkeys(("ANY", "MAX", "MIN", "SUM", "Combiner", "Neighbourhood", "most_common"), "vertex.combiners"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sesqui' has no attribute {name!r}")
    return getattr(import_module(f"sesqui.{_MODULES.get(name, f'algorithms.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
