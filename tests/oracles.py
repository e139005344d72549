"""The right answers for `graphs.Edges`, from SciPy and NetworkX."""

import networkx as nx
import numpy as np
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.sparse import csgraph


def matrix(edges, merge=np.minimum):
    """Entry (src, dst) is the merged weight of parallel edges, or 1 without weights. Zeros stay as edges."""
    src, dst = edges.src, edges.dst
    weight = np.ones(len(src)) if edges.weight is None else edges.weight.astype(np.float64)
    if not edges.directed:
        back = src != dst
        src, dst, weight = np.append(src, dst[back]), np.append(dst, src[back]), np.append(weight, weight[back])
    pairs = src * edges.size + dst
    order = np.argsort(pairs)
    firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    merged = (np.minimum if edges.weight is None else merge).reduceat(weight[order], firsts)
    ends = np.divmod(pairs[order][firsts], edges.size)
    return sparse.csr_array((merged, tuple(end.astype(np.int32) for end in ends)), (edges.size, edges.size))


def distances(edges, root):
    return csgraph.dijkstra(matrix(edges), indices=root)


def depths(edges, root):
    hops = csgraph.dijkstra(matrix(edges), indices=root, unweighted=True)
    return np.where(np.isfinite(hops), hops, -1).astype(np.int64)


def components(edges):
    joined = sparse.coo_array((np.ones(len(edges.src)), (edges.src, edges.dst)), (edges.size, edges.size))
    labels = csgraph.connected_components(joined, directed=False)[1]
    return np.unique(labels, return_index=True)[1][labels]


def converged_ranks(edges, **options):
    if edges.weight is None:
        graph = nx.DiGraph() if edges.directed else nx.Graph()
    else:
        graph = nx.MultiDiGraph() if edges.directed else nx.MultiGraph()
    graph.add_nodes_from(range(edges.size))
    weight = np.ones(len(edges.src)) if edges.weight is None else edges.weight.astype(np.float64)
    graph.add_weighted_edges_from(zip(edges.src.tolist(), edges.dst.tolist(), weight.tolist(), strict=True))
    return np.array(list(nx.pagerank(graph, tol=1e-15, max_iter=1000, **options).values()))


def ranks_after(edges, iterations, teleport=None, damping=0.85):
    links = matrix(edges, np.add)
    out_weight = links.sum(axis=1)
    ranks = teleport = np.full(edges.size, 1 / edges.size) if teleport is None else teleport
    for _ in range(iterations):
        followed = damping * (ranks / np.where(out_weight, out_weight, 1)) @ links
        ranks = followed + (1 - damping + damping * ranks[out_weight == 0].sum()) * teleport
    return ranks


def assert_parents_form_a_shortest_tree(edges, root, result):
    table = result.to_arrow()
    reached = table[result.column_names[1]].is_valid().to_numpy()
    assert_array_equal(table["parent"].is_valid().to_numpy(), reached)
    parent = np.arange(edges.size)
    parent[reached] = np.searchsorted(result.ids, table["parent"].drop_null().to_numpy())
    assert parent[root] == root
    children = np.flatnonzero(reached & (np.arange(edges.size) != root))
    if len(children):
        links, ends = matrix(edges), (parent[children], children)
        assert sparse.csr_array((np.ones(links.nnz), links.indices, links.indptr), links.shape)[ends].all()
        lengths = 1 if "depth" in result.column_names else links[ends]
        assert_array_equal(result.values[parent[children]] + lengths, result.values[children])
    for _ in range(edges.size.bit_length()):
        parent = parent[parent]
    assert (parent[reached] == root).all()
