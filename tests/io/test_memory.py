import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from io_support import rows_of, vertices_of

from sesqui.io.arrow import as_arrow, as_numpy
from sesqui.io.objects.arrays import edges_in_memory
from sesqui.io.source import Share
from sesqui.io.vertices import id_array
from sesqui.runtime.errors import InputError


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        ([], []),
        (np.array([]), []),
        ([2**64 - 1, 1], [2**64 - 1, 1]),
        ([np.uint64(2**53 + 1), -1], [2**53 + 1, -1]),
        (range(2), [0, 1]),
        (np.arange(4, dtype=">i4")[::2], [0, 2]),
        (np.array(["é", "b"]), ["é", "b"]),
        (pa.chunked_array([[1], [], [2]], pa.uint8()), [1, 2]),
        (pa.array(["a", "b"], pa.string_view()), ["a", "b"]),
        (pa.DictionaryArray.from_arrays([1, 0], pa.array(["a", "b"], pa.string_view())), ["b", "a"]),
        (pd.Series([5, 6], index=[9, 8]), [5, 6]),
        (pd.Series([5, 6], dtype="Int64"), [5, 6]),
        (pd.Series(["a", "b"]), ["a", "b"]),
        (pd.Series(["a", "b"], dtype="category"), ["a", "b"]),
        (pd.Index(["a", "b"]), ["a", "b"]),
    ],
)
def test_ids_come_back_as_given(ids, expected):
    assert rows_of(edges_in_memory(ids, expected)) == list(zip(expected, expected, strict=True))
    assert id_array(ids, "roots").to_pylist() == expected
    assert id_array(ids, "roots").type in (pa.int64(), pa.uint64(), pa.large_string())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [1]), "src has 2, dst has 1"),
        (([1.0], [1]), "src holds floats"),
        (([True], [1]), "src has type bool"),
        (([1, None], [1, 2]), "at index 1, src has no value"),
        ((np.ma.array([1, 2], mask=[0, 1]), [1, 2]), "at index 1, src has no value"),
        (([1, "a"], [1, 2]), "src mixes types"),
        (([1], ["a"]), "src holds integers but dst holds strings"),
        (([-1, 2**63], [1, 2]), "neither int64 nor uint64"),
        ((["a"], [""]), "at index 0, dst is empty"),
        (("ab", "cd"), "must be an array or a list"),
        ((np.zeros((2, 2), int), [1, 2]), "one dimension"),
        (([1], [2], [np.nan]), "edge 1 -> 2 is NaN"),
        (([1], [2], None, ["a"]), "are strings, but those of the edges are integers"),
    ],
)
def test_bad_columns_are_refused_at_once(arguments, message):
    with pytest.raises(InputError, match=message):
        edges_in_memory(*arguments)


def test_arrays_are_shared_and_every_rank_keeps_its_own():
    ends, weights = np.arange(5), np.ones(5, np.float32)
    (batch,) = edges_in_memory(ends, ends, weights).edges(Share(1, 3))
    assert len(batch.src) == 5
    assert np.shares_memory(as_numpy(batch.src), ends)
    assert np.shares_memory(as_numpy(batch.weight), weights)


def test_vertices_without_edges():
    assert vertices_of(edges_in_memory([], [], vertices=["a"])) == ["a"]


def test_views_respect_offsets_and_validity():
    assert as_numpy(pa.array([1.5, 2.5, 3.5])[1:]).tolist() == [2.5, 3.5]
    flags = np.array([True, False, True])
    assert as_arrow(flags, np.array([True, True, False])).to_pylist() == [True, False, None]
