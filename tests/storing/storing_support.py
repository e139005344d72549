"""Small graphs of every kind, and a graph's content as plain Python values."""

from typing import Any, NamedTuple

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import sesqui as sq
from sesqui.io.source import Share

quick = settings(
    max_examples=15, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)

INTEGERS = st.integers(-(2**63), 2**63 - 1) | st.integers(1, 4)
UNSIGNED = st.integers(2**63, 2**64 - 1)
WORDS = st.text("abé語0", min_size=1, max_size=3).map("w{}".format)
TEXTS = st.text(' ,;"\\\t\n\r#%é1a\x01', min_size=1, max_size=4).map("{}x".format)
WEIGHTS = {
    "int64": st.integers(-(2**62), 2**62) | st.integers(1, 9),
    "uint8": st.integers(1, 255),
    "float32": st.floats(allow_nan=False, width=32),
    "float64": st.floats(allow_nan=False),
}


class Sample(NamedTuple):
    src: list[Any]
    dst: list[Any]
    weight: np.ndarray | None
    directed: bool
    vertices: list[Any]

    def graph(self):
        return sq.from_edges(*self)

    def content(self):
        weight = None if self.weight is None else self.weight.tolist()
        return _content(self.src, self.dst, weight, self.directed, self.vertices)


@st.composite
def samples(draw, ids=(INTEGERS, UNSIGNED, WORDS, TEXTS), weights=WEIGHTS, least_edges=0):
    """With loops, repeats and vertices without edges."""
    vertices = draw(st.lists(draw(st.sampled_from(ids)), min_size=1, max_size=7, unique=True))
    pairs = draw(st.lists(st.tuples(*[st.sampled_from(vertices)] * 2), min_size=least_edges, max_size=12))
    weight = None
    if pairs and (name := draw(st.sampled_from([None, *weights]))):
        weight = np.array([draw(weights[name]) for _ in pairs], name)
    return Sample([src for src, _ in pairs], [dst for _, dst in pairs], weight, draw(st.booleans()), vertices)


def _content(src, dst, weight, directed, vertices):
    """Without weights, repeats count once."""
    pairs = [pair if directed else tuple(sorted(pair)) for pair in zip(src, dst, strict=True)]
    edges = set(pairs) if weight is None else [(*pair, one) for pair, one in zip(pairs, weight, strict=True)]
    return {"directed": directed, "vertices": sorted(vertices), "edges": sorted(edges)}


def content_of(graph, rename=lambda id_: id_):
    batches, ids = list(graph.source.edges(Share())), graph.ids
    src, dst = (
        [rename(one) for batch in batches for one in getattr(batch, end).cast(ids.type).to_pylist()]
        for end in ("src", "dst")
    )
    weight = [one for batch in batches for one in batch.weight.to_pylist()] if graph.weighted else None
    return _content(src, dst, weight, graph.directed, map(rename, ids.to_pylist()))


def skewed(vertices, edges, directed, weighted=False, strings=False):
    random = np.random.default_rng(vertices)
    ids = random.permutation(vertices + 5) * 3
    ids = np.char.add("v", ids.astype(str)) if strings else ids
    src, dst = (ids[(random.random(edges) ** 4 * vertices).astype(int)] for _ in range(2))
    return Sample(
        src.tolist(), dst.tolist(), random.integers(1, 99, edges) if weighted else None, directed, ids.tolist()
    )
