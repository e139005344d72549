"""The functions that the back end covers. Every `import networkx` loads this module, so it imports nothing heavy."""

from typing import Any, NamedTuple

NAME = "sesqui"


class Covered(NamedTuple):
    module: str
    saving: float
    """About how many microseconds we save on NetworkX per node and neighbour; in a search, for each source."""
    note: str = ""
    """For the function's docstring in NetworkX."""


def _alike(covered: Covered, *names: str) -> dict[str, Covered]:
    return dict.fromkeys(names, covered)


_TIES = "Nodes at equal distances come in the graph's order."
_UNWEIGHTED = "`weight` must be None."

FUNCTIONS = {
    "pagerank": Covered("centrality", 1.0, "Weights must be at least 0."),
    "betweenness_centrality": Covered("centrality", 0.5, _UNWEIGHTED),
    **_alike(
        Covered("groups", 0.1),
        "connected_components",
        "number_connected_components",
        "is_connected",
        "weakly_connected_components",
        "number_weakly_connected_components",
        "is_weakly_connected",
        "is_strongly_connected",
    ),
    "strongly_connected_components": Covered("groups", 0.4, "The order is another reverse topological one."),
    "number_strongly_connected_components": Covered("groups", 0.4),
    **_alike(Covered("groups", float("inf"), "Weights must be at least 0."), "leiden_communities", "leiden_partitions"),
    **_alike(Covered("paths", 0.1), "node_connected_component", "descendants", "ancestors"),
    **_alike(
        Covered("paths", 0.1, _TIES),
        "shortest_path_length",
        "single_source_shortest_path_length",
        "single_target_shortest_path_length",
        "all_pairs_shortest_path_length",
    ),
    **_alike(
        Covered("paths", 0.7, f"Weights must be finite and at least 0. {_TIES}"),
        "single_source_dijkstra_path_length",
        "all_pairs_dijkstra_path_length",
    ),
    "triangles": Covered("cohesion", 1.2),
    **_alike(Covered("cohesion", 6.0, _UNWEIGHTED), "clustering", "average_clustering"),
    "transitivity": Covered("cohesion", 6.0, "The graph must be undirected."),
    "core_number": Covered("cohesion", 1.5),
    **_alike(
        Covered("trees", 1.2, "`algorithm` must be 'kruskal'."),
        "minimum_spanning_edges",
        "maximum_spanning_edges",
        "minimum_spanning_tree",
        "maximum_spanning_tree",
    ),
}


def backend_info() -> dict[str, Any]:
    """What the entry point `networkx.backend_info` returns."""
    return {
        "backend_name": NAME,
        "project": "Sesqui",
        "package": "sesqui",
        "short_summary": "Compiled graph kernels on all cores.",
        "functions": {name: {"additional_docs": covered.note} for name, covered in FUNCTIONS.items()},
    }
