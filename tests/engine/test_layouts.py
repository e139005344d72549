"""Id codes, rows and tiles hold exactly what was put into them."""

from functools import partial

import numpy as np
import pytest
from graphs import crawl, skewed, small, spindle, uniform
from hypothesis import given
from hypothesis import strategies as st
from io_support import quick
from numpy.testing import assert_array_equal

from sesqui.graph.adjacency import build_adjacency
from sesqui.graph.edge_list import Chunk
from sesqui.graph.ids.id_table import KeyTable
from sesqui.graph.tiles import WINDOW, build_tiles

# Runs of keys around the places where a type wraps, so that the table changes between its two forms.
RUNS = st.builds(
    lambda centre, offset, length, step: [(centre + offset + at * step) % 2**64 for at in range(length)],
    st.sampled_from([0, 2**32, 2**63]),
    st.integers(-3000, 3000),
    st.integers(0, 700),
    st.sampled_from([0, 1, -1, 7, 2**40]),
)

SHAPES = {
    "one vertex": lambda: uniform(1, 3),
    "no edges": lambda: uniform(100, 0),
    "small": lambda: small(0),
    "exactly one window": lambda: uniform(WINDOW, 1000),
    "empty tiles": lambda: uniform(5 * WINDOW + 1, 12),
    "skewed": lambda: skewed(2 * WINDOW + 77, 1_200_000),
    "near ends": lambda: crawl(WINDOW + 9000, 400_000),
    "a row larger than a bin": lambda: spindle(140_000),
}


@quick
@given(st.lists(RUNS, max_size=6))
def test_keys_keep_their_codes(batches):
    table, code_of = KeyTable(), {}
    for batch in [*batches, *batches]:
        keys = np.array(batch, np.uint64)
        codes = table.encode(keys)
        assert_array_equal(table.keys[codes], keys)
        assert [code_of.setdefault(*pair) for pair in zip(batch, codes.tolist(), strict=True)] == codes.tolist()
        assert table.count == len(code_of)
    for key_type in (np.int64, np.uint64):
        keys = table.keys.view(key_type)
        assert_array_equal(keys[table.codes_in_key_order(key_type)], np.sort(keys))


def rows_of(edges):
    src, dst = edges.src.astype(np.uint32), edges.dst.astype(np.uint32)
    weight = None if edges.weight is None else edges.weight.astype(np.uint8)
    chunks = [
        Chunk(src[part], dst[part], None if weight is None else weight[part])
        for part in np.array_split(np.arange(len(src)), 3)
    ]
    makers = [partial(list, [chunk]) for chunk in chunks]
    degrees = np.bincount(edges.src, minlength=edges.size)
    return build_adjacency(makers, degrees, None if weight is None else weight.dtype, merges_repeats=weight is None)


def sorted_edges(src, dst, weight):
    return np.sort(src.astype(np.int64) << 36 | dst.astype(np.int64) << 8 | weight)


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_without_weights_are_sorted_sets(shape):
    edges = SHAPES[shape]()
    rows = rows_of(edges)
    src = np.repeat(np.arange(edges.size), np.diff(rows.offsets))
    assert_array_equal(src * edges.size + rows.neighbours, np.unique(edges.src * edges.size + edges.dst))


@pytest.mark.parametrize("shape", SHAPES)
def test_rows_and_tiles_keep_each_weight_with_its_edge(shape):
    edges = SHAPES[shape]().weighted()
    rows, expected = rows_of(edges), sorted_edges(edges.src, edges.dst, edges.weight)
    src = np.repeat(np.arange(edges.size), np.diff(rows.offsets))
    assert_array_equal(sorted_edges(src, rows.neighbours, rows.weights), expected)
    tiles = build_tiles(rows)
    src, dst = [np.zeros(0, int)], [np.zeros(0, int)]
    for tile, band in enumerate(np.repeat(np.arange(len(tiles.band_targets) - 1), np.diff(tiles.band_tiles))):
        at = 2 * tiles.tile_edges[tile]
        for width, count in enumerate(tiles.tile_bundles[tile]):
            bundles = tiles.bundles[at : (at := at + count * (2**width + 1))].reshape(count, 2**width + 1).astype(int)
            src.append(tiles.tile_sources[tile] + bundles[:, 1:].ravel())
            dst.append(tiles.band_targets[band] + bundles[:, 0].repeat(2**width))
            assert (dst[-1] < tiles.band_targets[band + 1]).all()
            assert width or (np.diff(src[-1]) >= 0).all()
    assert_array_equal(sorted_edges(np.concatenate(src), np.concatenate(dst), tiles.weights), expected)
    assert np.diff(tiles.tile_edges).all()
    if shape == "near ends":
        assert tiles.tile_bundles.any(axis=0).all()
    if shape == "skewed":
        assert len(tiles.band_targets) - 1 > len(set(tiles.tile_sources)) == 3
