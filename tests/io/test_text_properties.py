"""Generated files, cut into tiny blocks and many shares, against what was put into them."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from io_support import as_text, quick, read, save

from sesqui.io.text import blocks
from sesqui.runtime.errors import InputError

integers = st.one_of(st.integers(-9, 99), st.integers(-(2**65), 2**65), st.integers(2**63 - 2, 2**63 + 1))
words = st.one_of(integers.map(str), st.text("019-+xé", min_size=1, max_size=4))
blanks = st.text(" \t", min_size=1, max_size=3)
line_ends = st.sampled_from(["\n", "\r\n", "\r"])
shares = st.integers(1, 7)
texts = st.one_of(words, st.text('a,;"#\n\r\t é', min_size=1, max_size=6).map("x{}x".format))


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 37)
    monkeypatch.setattr(blocks, "_FIRST_WINDOW", 12)


@quick
@given(st.lists(st.tuples(words, words), min_size=1), shares, st.data())
def test_any_spacing_gives_the_same_ids(tmp_path, edges, shares, data):
    lines = []
    for src, dst in edges:
        before = data.draw(st.sampled_from(["", "", " ", "\n", "# a b c\n"]))
        lines.append(before + src + data.draw(blanks) + dst + data.draw(st.sampled_from(["", "", "  "])))
    path = save(tmp_path, "e.el", data.draw(line_ends).join(lines))
    assert as_text(read(path, shares, header=False)) == edges


@quick
@given(
    st.lists(st.tuples(texts, st.one_of(st.just(""), texts), texts)),
    shares,
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_reads_back(tmp_path, rows, shares, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("src", "note", "dst"), *rows])
    edges = [(src, dst) for src, _, dst in rows]
    assert as_text(read(save(tmp_path, "e.csv", text.getvalue()), shares)) == edges
    packed = save(tmp_path, "e.csv.gz", gzip.compress(text.getvalue().encode()))
    assert sorted(as_text(read(packed, shares))) == sorted(edges)


@quick
@given(st.lists(st.one_of(st.floats(allow_nan=False), st.integers(-99, 99)), min_size=1), st.sampled_from(" ,"))
def test_weights_are_read_exactly(tmp_path, weights, separator):
    path = save(tmp_path, "e", "".join(f"1{separator}2{separator}{weight!r}\n" for weight in weights))
    assert [row[2] for row in read(path, weight=True)] == weights


scraps = st.sampled_from([*(bytes([byte]) for byte in b'10-a ,,\t""#{.\n\n\r\xff'), b"1,2\n", b"1 2\n"])


@quick
@given(st.sampled_from([b"", b"src,dst\n", b"src dst\n"]), st.lists(scraps, max_size=40), shares)
@pytest.mark.parametrize("name", ["e.txt", "e.csv"])
def test_mangled_text_is_read_alike_by_any_shares_or_refused(tmp_path, name, header, body, shares):
    path = save(tmp_path, name, header + b"".join(body))

    def outcome(shares):
        try:
            return as_text(read(path, shares))
        except InputError:
            return None

    assert outcome(1) == outcome(shares)
