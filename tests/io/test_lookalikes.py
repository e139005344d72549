"""Lines and values that could pass for edges or for paths."""

import pyarrow as pa
import pytest

from sesqui.io.opening import open_edges
from sesqui.io.source import Share
from sesqui.runtime.errors import InputError


def edges(folder, name, text, **options):
    (folder / name).write_text(text)
    batches = open_edges(folder / name, **options).edges(Share())
    return [pair for batch in batches for pair in zip(batch.src.to_pylist(), batch.dst.to_pylist(), strict=True)]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("e.csv", "payer,payee\nx,y\npayer,payee\n", {"src": "payer", "dst": "payee"}, "line 3: the header is"),
        ("e.csv", "src,dst\n1,2\n# second batch, 2024\n2,3\n", {}, "line 3: .* looks like a comment"),
        ("e.txt", "src dst\n--- ---\n1 2\n", {}, "line 2: a rule of dashes"),
        ("e.txt", "1 -> 2\n2 -> 3\n", {}, "--src 1 --dst 3"),
        ("e.txt", "a -- b\nb -- c\n", {}, "--src 1 --dst 3"),
    ],
)
def test_what_is_no_edge_is_refused(tmp_path, name, text, options, message):
    with pytest.raises(InputError, match=message):
        edges(tmp_path, name, text, **options)


def test_what_is_an_edge_is_kept(tmp_path):
    assert edges(tmp_path, "e.txt", "1 -> 2\n2 -> 3\n", src=1, dst=3) == [(1, 2), (2, 3)]
    assert edges(tmp_path, "e.csv", "src,dst\na,b\n# 1 fan,b\n") == [("a", "b"), ("# 1 fan", "b")]
    assert edges(tmp_path, "e.csv", "a,b,weight\na,b,1\n", src="a", dst="b", weight=True) == [("a", "b")]


@pytest.mark.parametrize("source", [[(1, 2), (2, 3)], pa.array([1, 2]), b"1 2"])
def test_data_in_memory_is_not_taken_for_paths(source):
    with pytest.raises(InputError, match="from_edges"):
        open_edges(source)
