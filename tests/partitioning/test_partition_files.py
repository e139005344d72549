"""Partitions as other programs save them."""

import numpy as np
import pytest

import sesqui as sq
from sesqui.partitioning.streaming.files import read_partition


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("1\r\n0\r\n2\r\n", None),
        ("part\n1\n0\n2\n", None),
        ("1.000000000000000000e+00\n0.000000000000000000e+00\n2.000000000000000000e+00\n", None),
        ("7,1\n8,0\n9,2\n", [7, 8, 9]),
        ("user,shard\n7,1\n8,0\n9,2\n", [7, 8, 9]),
        ("part,user\n1,7\n0,8\n2,9\n", [7, 8, 9]),
        ("id,weight,part\n7,0,1\n8,1,0\n9,1,2\n", [7, 8, 9]),
        (",vertex,degree,partition\n0,a,5,1\n1,b,5,0\n2,c,5,2\n", ["a", "b", "c"]),
        (",part\n7,1\n8,0\n9,2\n", [7, 8, 9]),
    ],
)
def test_text(tmp_path, text, ids):
    (path := tmp_path / "parts.csv").write_text(text)
    found, parts = read_partition(str(path))
    assert (found and found.to_pylist(), parts.tolist()) == (ids, [1, 0, 2])


def test_columns_that_could_each_be_the_part(tmp_path):
    (path := tmp_path / "parts.csv").write_text("id,a,b\n7,0,1\n")
    with pytest.raises(sq.InputError, match="needs the columns id and part, but has 'id', 'a', 'b'"):
        read_partition(str(path))


def test_numpy(tmp_path):
    np.save(path := str(tmp_path / "parts.npy"), np.array([1, 0, 2], np.uint8))
    assert read_partition(path)[1].tolist() == [1, 0, 2]
    for array, message in ((np.eye(2), "one number for each vertex"), (np.array([{}]), "cannot read")):
        np.save(path, array)
        with pytest.raises(sq.InputError, match=message):
            read_partition(path)
