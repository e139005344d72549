"""Each verifier accepts a right answer, and rejects every way of being wrong."""

import numpy as np
import pyarrow as pa
import pytest

import sesqui as sq

# 1 and 2 lie on a cycle of length 0, and so do 5 and 6, which the root 0 does not reach. Vertex 7 has no edges.
ROWS = [(0, 1, 2), (1, 2, 0), (2, 1, 0), (0, 3, 9), (2, 3, 1), (3, 4, 1), (5, 6, 0), (6, 5, 0)]
RUNS = {
    "bfs": lambda graph, **options: sq.bfs(graph, 0, **options),
    "bfs tree": lambda graph, **options: sq.bfs(graph, 0, parents=True, **options),
    "sssp": lambda graph, **options: sq.sssp(graph, 0, **options),
    "sssp tree": lambda graph, **options: sq.sssp(graph, 0, parents=True, **options),
    "components": sq.components,
    "pagerank": sq.pagerank,
    "three rounds": lambda graph, **options: sq.pagerank(graph, iterations=3, **options),
}


@pytest.fixture(scope="module")
def graph():
    return sq.from_edges(*map(list, zip(*ROWS, strict=True)), vertices=[7])


@pytest.fixture
def assert_rejected(graph, monkeypatch):
    """Make results show `tamper(their table)`. Shown in the same way, the true table must pass."""

    def verify(run, table):
        values = table[1].fill_null(-1 if pa.types.is_integer(table[1].type) else np.inf).to_numpy()
        monkeypatch.setattr(sq.Result, "to_arrow", lambda _: table)
        monkeypatch.setattr(sq.Result, "ids", table[0].to_numpy())
        monkeypatch.setattr(sq.Result, "values", values)
        return RUNS[run](graph, verify=True)

    def check(run, tamper):
        table = RUNS[run](graph).to_arrow()
        assert verify(run, table).stats["verified"]
        with pytest.raises(sq.VerificationError):
            verify(run, tamper(table))

    return check


def with_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, pa.array(values, table[name].type))


def with_cells(table, name, cells):
    return with_column(table, name, [cells.get(row, held) for row, held in enumerate(table[name].to_pylist())])


WRONG_CELLS = {
    "too deep": ("bfs", "depth", {4: 3}),
    "too shallow": ("bfs", "depth", {4: 1}),
    "a second root": ("bfs", "depth", {7: 0}),
    "every depth one more": ("bfs", "depth", {0: 1, 1: 2, 2: 3, 3: 2, 4: 3}),
    "nothing reached": ("bfs", "depth", dict.fromkeys(range(5))),
    "a leaf missed": ("bfs", "depth", {4: None}),
    "an island reached": ("bfs", "depth", {5: 1, 6: 2}),
    "a parent on a longer way": ("bfs tree", "parent", {3: 2}),
    "a parent without an edge": ("bfs tree", "parent", {4: 1}),
    "no parent": ("bfs tree", "parent", {4: None}),
    "its own parent": ("bfs tree", "parent", {4: 4}),
    "a parent that is no vertex": ("bfs tree", "parent", {4: 99}),
    "a parent of the unreached": ("bfs tree", "parent", {6: 5}),
    "a root without a parent": ("bfs tree", "parent", {0: None}),
    "a root under another": ("bfs tree", "parent", {0: 1}),
    "a real path that is longer": ("sssp", "distance", {3: 9, 4: 10}),
    "one bit too far": ("sssp", "distance", {4: np.nextafter(4, 5)}),
    "one bit too near": ("sssp", "distance", {4: np.nextafter(4, 3)}),
    "a cycle that vouches for itself": ("sssp", "distance", {1: 1, 2: 1, 3: 2, 4: 3}),
    "an island that vouches for itself": ("sssp", "distance", {5: 1, 6: 1}),
    "a distance that is no number": ("sssp", "distance", {4: np.nan}),
    "parents in a cycle": ("sssp tree", "parent", {1: 2}),
    "a parent by the heavier edge": ("sssp tree", "parent", {3: 0}),
    "a component split": ("components", "component", {4: 4}),
    "components merged": ("components", "component", {5: 0, 6: 0}),
    "not the smallest id": ("components", "component", {5: 6, 6: 6}),
    "no label": ("components", "component", {7: None}),
    "a label that is no vertex": ("components", "component", {7: 99}),
}


@pytest.mark.parametrize("fault", WRONG_CELLS)
def test_wrong_cells(assert_rejected, fault):
    run, name, cells = WRONG_CELLS[fault]
    assert_rejected(run, lambda table: with_cells(table, name, cells))


WRONG_RANKS = {
    "scaled": lambda ranks: ranks * 1.001,
    "shifted between two": lambda ranks: ranks + np.array([1e-4, -1e-4, 0, 0, 0, 0, 0, 0]),
    "in the wrong rows": lambda ranks: np.roll(ranks, 1),
    "uniform": lambda ranks: np.full(8, 1 / 8),
    "zero": lambda ranks: 0 * ranks,
    "not a number": lambda ranks: np.append(ranks[:-1], np.nan),
}


@pytest.mark.parametrize("fault", WRONG_RANKS)
@pytest.mark.parametrize("run", ["pagerank", "three rounds"])
def test_wrong_ranks(assert_rejected, run, fault):
    assert_rejected(run, lambda table: with_column(table, "rank", WRONG_RANKS[fault](table["rank"].to_numpy())))


@pytest.mark.parametrize("options", [{"iterations": 4}, {"damping": 0.84}, {"personalize": [0]}])
@pytest.mark.parametrize("run", ["pagerank", "three rounds"])
def test_the_ranks_of_another_question(assert_rejected, graph, run, options):
    other = sq.pagerank(graph, **options).to_arrow()
    assert_rejected(run, lambda _: other)


WRONG_ROWS = {
    "one missing": lambda table: table.slice(1),
    "the edgeless one missing": lambda table: table.slice(0, 7),
    "one twice": lambda table: table.take([*range(8), 7]),
    "one too many": lambda table: with_cells(table.take([*range(8), 7]), "id", {8: 8}),
    "out of order": lambda table: table.take([0, 1, 2, 3, 4, 6, 5, 7]),
}


@pytest.mark.parametrize("fault", WRONG_ROWS)
@pytest.mark.parametrize("run", ["bfs", "sssp", "components", "pagerank"])
def test_wrong_rows(assert_rejected, run, fault):
    assert_rejected(run, WRONG_ROWS[fault])


def test_a_root_given_as_bytes_is_verified():
    result = sq.bfs(sq.from_edges([b"a"], [b"b"]), root=b"a", verify=True)
    assert result.values.tolist() == [0, 1]
