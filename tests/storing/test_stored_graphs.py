"""Saving a graph, opening it again, and refusing a file that is not what was saved."""

import base64
import json
import struct
import zlib

import numpy as np
import pytest
import xxhash
from hypothesis import given
from on_ranks import on_ranks
from ranks_support import assert_same, once
from storing_support import Sample, content_of, quick, samples, skewed

import sesqui as sq

SMALL = Sample(["b", "a", "a", "é"], ["é", "b", "b", "é"], np.array([0.5, 2, 7, 1]), True, ["a", "b", "lone", "é"])
# SMALL and two other graphs, as the first release wrote them. These bytes must never change.
VERSION_1 = """
eNrFk8tKw0AUhk8viG8guJCQdRdeohQ3deOiSyldiYRpc5IMTGfK5EQppeDWR3HlQ4hv4cJH6UlMpWOl1ir4w3CSf+abc4F56F32rvpdqAFAWge4b0Kp
qR9Ji0PCyD/3yObY8vxbtCSHmLET8C9Gycf3CG2CUWhxjIIK85DNsbBCKVQharKyPHvE9h3KJKWQJmNkx4+VEXQW+LyjzFAoSRO2Y6GyImfGNUijC/Z6
6msxKhkZhSaOM+RUfGZxk9SLe1AnlLJ1Omt5DjWYEDpMzlDbYdoOY3LaJlWB6aLPgcntSsKTYwcNVtD3ETlcOaa1oNRbDUVvWyiTG9d5M/O+FlSqVbFe
xZ0q7sJ6iYEyGp8f4Zda5G18is1vuFq1GkvMD3UB8MYLOvz6On/VR33D+pf7+I/6+93Xvf2ng5c5/CjKNg==
"""

SAVED_BY_RANKS = """
eNqdks9KxDAQxrNWXD35CiVnwf8rePfgURZPIiU2024gm5Zkqiyld30CX8FH8ODBs0/j3cM66dZaFFrYD5ppvswvMyF5ml5Mr64v2Ygx9kLD+warVXKp
LMQIkp+HidAO9kJ+DxZVDI6sU5qCTNv/OdgUZGQhB4HePCQzF1ZoDToCg1bVuQdkP4BKZxjhIgdyTKE1mUpGlF6jZUVzncVCK1x0yjvqR2XGp9yU3Ii5
xwl0nBab3bgyODnxhgaT4sy3R9v9pmdWgu0CBRHHR31EgVGWJA5woNDkH2b8Se+ywrqBimfVbRWuo6/lSuPVtbHtJu6wjkasV37ZX3tA3yZbT82zafmf
uNXEcU/t4A8TDLfc6m3/9Xn34/HzGyt1ixI=
"""
WITH_ID_PARTS = """
eNqtkM9Kw0AQxretIF4F72GhNw82qSIBDz0IelOKJ5GwSabpwnYTNhOlhD6AL+FRPPsEHvtYnfwpGnuwTf0uM/vt/mZm53V8Pb5/uGUdxthHl7GvA1Yq
56E0ECCE3LXQZHBq8WcwKANIyXHoCGFU5jblMzARhJ6BBAQW5hmZiTBCKVAeaDQS1vYLyGiKHs4TIIdLjRdDTr4MPSJKOudYXKWE6ai6+366oLOKA6Ek
zsmdCJUW06U0rYx1gT/mXItZVT304skkBSpLbzZ6KtARTskaUtUG5c8RGkxG0GWDsQcNKM6wTa8C08VK/DgzGx0du9lyA622+dekzd/pVjvRbcckcssp
nxbWjmK1jup4XMcTtp1E3xn17XN3sE4c37XZ7ur8it0tue4Ppo16S/avajP/Plr29uNvDq/e795GnytUx9aG
"""


@pytest.fixture
def path(tmp_path):
    SMALL.graph().save(tmp_path / "g.sesqui")
    return tmp_path / "g.sesqui"


def test_a_file_of_version_1_opens(path):
    path.write_bytes(zlib.decompress(base64.b64decode(VERSION_1)))
    graph = sq.read(path, weight=True)
    assert content_of(graph) == SMALL.content()
    assert graph.weight_type == np.float64
    assert sq.sssp(graph, "a").values.tolist() == [0, 2, np.inf, 2.5]
    assert graph.shard.in_degrees.tolist() == [0, 2, 0, 2]


def test_a_file_of_version_1_with_an_order_of_rows_opens(path):
    path.write_bytes(zlib.decompress(base64.b64decode(SAVED_BY_RANKS)))
    edges = [(-5, 7), (-5, 9), (7, 2**40), (9, 9)]
    assert content_of(graph := sq.read(path)) == {"directed": False, "vertices": [-5, 7, 8, 9, 2**40], "edges": edges}
    assert [graph.info()[name] for name in ("edges", "repeats merged", "loops")] == [5, 1, 1]
    assert sq.components(graph).values.tolist() == [-5, -5, 8, -5, -5]


def test_a_file_of_version_1_with_parts_of_ids_opens(path):
    path.write_bytes(zlib.decompress(base64.b64decode(WITH_ID_PARTS)))
    graph = sq.read(path, weight=True)
    assert content_of(graph)["edges"] == [("a%3A%25:1", "b:2", 3), ("b:2", "a%3A%25:3", 200)]
    parts = sq.components(graph).to_arrow().drop(["id", "component"]).to_pydict()
    assert parts == {"t": ["a:%", "a:%", "b"], "original_id": [1, 3, 2]}


@quick
@given(samples())
def test_any_graph_comes_back(tmp_path, sample):
    graph = sample.graph()
    graph.save(tmp_path / "g.sesqui")
    again = sq.read(tmp_path / "g.sesqui", weight=graph.weighted)
    assert (again.ids.type, again.weight_type) == (graph.ids.type, graph.weight_type)
    assert graph.info().items() - again.info().items() <= {
        ("source", graph.source.name),
        ("format", "arrays in memory"),
    }
    assert content_of(again) == sample.content()


def test_a_graph_without_vertices_comes_back(path):
    sq.from_edges([], []).save(path)
    assert len(sq.components(sq.read(path), verify=True)) == 0


@pytest.mark.parametrize("directed", [True, False])
def test_answers_are_those_of_the_source(path, directed):
    """Large enough for an order by degree. Without their weights, parallel edges count once."""
    sample = skewed(20_000, 80_000, directed, weighted=True)
    sample.graph().save(path)
    for expected in (sample.graph(), sample._replace(weight=None).graph()):
        graph = sq.read(path, weight=expected.weighted)
        assert graph.shard.masters.order is not None
        for run in (sq.components, lambda g, **options: sq.pagerank(g, iterations=3, **options)):
            assert_same(run(graph, verify=True), lambda run=run, expected=expected: run(expected))


def test_views_of_a_mapped_graph_are_those_of_the_source(path):
    """These algorithms take the rows by target, the simple graph, the loose edges, and a stream."""
    sample = skewed(300, 2000, directed=True, weighted=True, strings=True)
    sample.graph().save(path)
    for run in (sq.strong_components, sq.triangles, sq.forest, lambda graph: sq.partition(graph, 2)):
        assert run(sq.read(path, weight=True)).to_arrow().equals(run(sample.graph()).to_arrow())


def test_options_mean_what_they_mean_elsewhere(path):
    assert not sq.read(path).weighted
    assert sq.read(path, directed=False).info()["largest degree"] == 2
    assert sq.components(sq.read([str(path)], vertices=["c"])).values.tolist() == ["a", "a", "c", "lone", "a"]
    assert sq.read(path.rename(path.with_name("renamed"))).edge_count == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight": True}, "stored without weights"),
        ({"weight": "amount"}, "has no columns"),
        ({"weight": 1}, "has no columns"),
        ({"src": "payer"}, "leave out --src"),
        ({"bipartite": True}, "leave out --bipartite"),
        ({"vertices": ["a"]}, "are strings, but those of the edges are integers"),
    ],
)
def test_options_that_cannot_apply_are_refused(path, options, message):
    sq.from_edges([1], [2], directed=False).save(path)
    with pytest.raises(sq.InputError, match=message):
        sq.read(path, **options)


def test_every_flipped_byte_and_every_cut_is_refused(path):
    whole = path.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in range(len(whole)))
    for number, data in enumerate([*flipped, *(whole[:size] for size in range(len(whole))), whole + b"\0"]):
        (damaged := path.with_stem(str(number))).write_bytes(data)
        with pytest.raises(sq.InputError, match=rf"{number}\.sesqui .*damaged"):
            sq.read(damaged)


def test_damage_far_into_a_file_is_refused_when_that_part_is_needed(path):
    ends = np.arange(150_000)
    sq.from_edges(ends, ends + 1, np.random.default_rng(0).random(len(ends)), directed=False).save(path)
    data = bytearray(path.read_bytes())
    data[-200] ^= 1  # Among the weights.
    path.write_bytes(data)
    assert sq.components(sq.read(path)).summary()["components"] == 1
    weighted = sq.read(path, weight=True)
    for use in (weighted.build, weighted.build, sq.read(path, weight=True, vertices=[0]).build, sq.read(path).info):
        with pytest.raises(sq.InputError, match="do not match their checksum"):
            use()


def test_a_newer_file_is_refused(path):
    data = path.read_bytes()
    path.write_bytes(data[:8] + struct.pack("<I", 2) + data[12:])
    with pytest.raises(sq.InputError, match=r"format version 2.*newer Sesqui"):
        sq.read(path)


def _by_the_manual(facts, **arrays):
    """A writer that follows docs/storing.md."""
    listed = [{"name": name, "type": array.dtype.name, "length": len(array)} for name, array in arrays.items()]
    text = json.dumps(facts | {"sections": listed}).encode()
    text += b" " * (-(24 + len(text)) % 64)
    rest = text + b"".join(array.tobytes() + bytes(-array.nbytes % 64) for array in arrays.values())
    body = b"\x89SESQUI\0" + struct.pack("<IIQ", 1, len(text), 24 + len(rest)) + rest
    return body + struct.pack("<Q", xxhash.xxh3_64_intdigest(body))


@pytest.mark.parametrize(
    "fault", [{}, {"out_neighbours": [2]}, {"out_offsets": [0, 2, 1]}, {"order": [1, 1]}, {"order": [0]}]
)
def test_another_writer_can_follow_the_manual(path, fault):
    facts = {"directed": True, "vertices": 2, "edges": 1, "merged_repeats": 0, "parallel_entries": 0}
    arrays = {"ids": [5, 7], "order": [1, 0], "out_offsets": [0, 1, 1], "out_neighbours": [1]} | fault
    typed = {name: np.array(items, "i8" if name in ("ids", "out_offsets") else "u4") for name, items in arrays.items()}
    path.write_bytes(_by_the_manual(facts | {"weight_type": None, "locality": False}, **typed))
    if fault:
        with pytest.raises(sq.InputError, match=f"a fault in its {min(fault)}"):
            sq.read(path).build()
    else:
        assert content_of(sq.read(path))["edges"] == [(7, 5)]


@pytest.mark.parametrize("name", ["g.csv", "g.sesqui.gz", "g/"])
def test_saving_under_the_name_of_another_format_is_refused(tmp_path, name):
    with pytest.raises(sq.InputError, match=r"ends in \.sesqui; for other formats, use convert"):
        SMALL.graph().save(f"{tmp_path}/{name}")
    assert not list(tmp_path.iterdir())


def test_an_open_graph_outlives_its_file(path):
    graph = sq.read(path)
    sq.from_edges([1], [2]).save(path)
    assert graph.ids.to_pylist() == SMALL.vertices
    assert sq.read(path).ids.to_pylist() == [1, 2]


def test_a_failed_save_keeps_the_earlier_file(path, tmp_path):
    (tmp_path / "bad.csv").write_text("src,dst\n" + "1,2\n" * 9000 + "3,\n")
    earlier = path.read_bytes()
    with pytest.raises(sq.InputError, match=r"bad\.csv"):
        sq.read(tmp_path / "bad.csv").save(path)
    assert path.read_bytes() == earlier


@on_ranks(3)
@pytest.mark.parametrize(
    "sample",
    [
        skewed(300, 2000, True, weighted=True, strings=True),
        skewed(300, 2000, False),
        Sample([1], [2], None, True, [1, 2]),
    ],
    ids=["directed", "undirected", "fewer vertices than ranks"],
)
def test_ranks_save_and_open(comm, tmp_path, sample):
    weighted, alone = sample.weight is not None, sample.graph()
    own = [None if column is None else column[comm.rank :: comm.size] for column in sample[:3]]
    sq.from_edges(*own, sample.directed, sample.vertices, comm=comm).save(tmp_path / "many.sesqui")
    once(comm, lambda: alone.save(tmp_path / "one.sesqui"))
    for name in ("many.sesqui", "one.sesqui"):
        assert content_of(sq.read(tmp_path / name, weight=weighted)) == sample.content()
        for ranks in (comm, None):
            graph = sq.read(tmp_path / name, weight=weighted, comm=ranks)
            assert sq.components(graph).summary() == sq.components(alone).summary()
            assert_same(sq.pagerank(graph, iterations=3), lambda: sq.pagerank(alone, iterations=3))
    assert (
        sq.read(tmp_path / "many.sesqui").info()["repeats merged"]
        == sample._replace(weight=None).graph().info()["repeats merged"]
    )


@on_ranks(2)
def test_ranks_refuse_files_that_differ(comm, tmp_path):
    sq.from_edges([1], [comm.rank]).save(own := tmp_path / f"{comm.rank}.sesqui")
    with pytest.raises(sq.InputError, match="not the same on every rank"):
        sq.read(own, comm=comm)


def test_an_undirected_graph_that_is_wanted_directed_has_both_directions(path):
    sq.from_edges([1, 3], [2, 3], directed=False).save(path)
    assert content_of(graph := sq.read(path, directed=True))["edges"] == [(1, 2), (2, 1), (3, 3)]
    assert graph.edge_count == 3
