"""The kernels for many string ids, against Python's own dictionaries and sort."""

import random
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sesqui as sq
from sesqui.graph.ids.coding import _strings_of
from sesqui.graph.ids.string_table import StringTable
from sesqui.graph.ids.strings import string_order, take_strings
from sesqui.io.arrow import as_strings

KINDS = {
    "short, with zero bytes": lambda rng: "".join(rng.choices("\0\1a", k=rng.randrange(10))),
    "prefixes of each other": lambda rng: "x" * rng.randrange(90),
    "a long common start": lambda rng: f"https://example.org/{'a/' * 40}{rng.randrange(9000)}",
    "other scripts": lambda rng: "".join(rng.choices("aé語\U0001f600\uffff", k=rng.randrange(1, 9))),
}


@pytest.mark.parametrize("kind", KINDS)
def test_strings_are_coded_sorted_and_gathered(kind):
    rng = random.Random(1)
    texts = [KINDS[kind](rng) for _ in range(6000)]
    array, table, expected = pa.array(texts, pa.large_string()), StringTable(), {}
    codes = [table.encode(_strings_of(array[start : start + 1500])) for start in range(0, len(texts), 1500)]
    assert np.concatenate(codes).tolist() == [expected.setdefault(text, len(expected)) for text in texts]
    assert as_strings(*table.strings).to_pylist() == list(expected)
    strings = _strings_of(array[7:])
    assert as_strings(*take_strings(strings, string_order(strings))).to_pylist() == sorted(texts[7:])


def test_many_uuids_keep_their_order_and_stay_apart(tmp_path):
    """Among so many, about ten pairs share the 32 bits of hash that the table keeps."""
    count = 300_000
    raw = np.random.default_rng(0).bytes(16 * count)
    ids = pa.Array.from_buffers(pa.uuid(), count, [None, pa.py_buffer(raw)])
    pq.write_table(pa.table({"src": ids[: count // 2], "dst": ids[count // 2 :]}), tmp_path / "pairs.parquet")
    texts = [str(uuid.UUID(bytes=raw[at : at + 16])) for at in range(0, len(raw), 16)]
    labels = dict(zip(texts, map(min, texts, texts[count // 2 :] + texts[: count // 2]), strict=True))
    result = sq.components(sq.read(tmp_path / "pairs.parquet"))
    result.write(tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert list(zip(written["id"], written["component"], strict=True)) == sorted(labels.items())
    assert result.summary()["largest sizes"] == [2] * 5
