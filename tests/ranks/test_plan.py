"""The planner, against real runs."""

import csv
import io

import pytest
from on_ranks import on_ranks
from typer.testing import CliRunner

import sesqui as sq
from sesqui.cli.commands import app
from sesqui.io.generators import graph500_tuples
from sesqui.io.source import Share


def kronecker(scale, directed=True, comm=None, **options):
    """With weights, so that a run keeps repeated edges, as a plan does."""
    src, dst, weight = graph500_tuples(scale, 8, 0, Share(comm.rank, comm.size) if comm else Share())
    return sq.from_edges(src, dst, (20 * weight).astype(int), directed, comm=comm, **options)


@on_ranks(6)
@pytest.mark.parametrize(("grid", "directed"), [("2x3", True), ("3x2", False)])
def test_predictions_agree_with_a_real_run(comm, grid, directed):
    rows = sq.plan(kronecker(13, directed), grid).to_pylist()
    graph = kronecker(13, directed, comm, grid=grid)
    chosen = sq.pagerank(graph, iterations=1).stats
    [marked] = [row for row in rows if row["auto"]]
    # At a near tie, the run may take another row than the plan marks.
    assert chosen["bytes"]["across_rows"] == pytest.approx(marked["bytes_across_rows"], rel=0.1)
    assert len(rows) == 6
    for row in rows:
        stats = sq.pagerank(graph, iterations=1, placement=row["placement"], routing=row["routing"]).stats
        real = {f"bytes_{side}": count for side, count in stats["bytes"].items()}
        real |= {name: stats[name] for name in ("replication", "edge_imbalance")}
        # Ranks deal 1.5d's vertices each from its own slice, so its owners differ from the plan's.
        tolerance = 0.05 if row["placement"] == "1.5d" else 1e-12
        assert {name: row[name] for name in real} == pytest.approx(real, rel=tolerance), row


def test_a_star_by_hand():
    """Four ranks own two vertices each. The hub's value reaches three of them, two in the other row."""
    star = sq.from_edges([0] * 8, range(8))
    direct, relay = sq.plan(star, (2, 2), placement="1d").to_pylist()
    message = 16 + 8
    assert (direct["bytes_within_rows"], direct["bytes_across_rows"]) == (message, 2 * message)
    assert (relay["bytes_within_rows"], relay["bytes_across_rows"]) == (2 * message, message)
    assert (relay["replication"], relay["edge_imbalance"], relay["auto"]) == (11 / 8, 1, True)


def test_a_sample_is_scaled_to_the_whole(monkeypatch):
    graph = kronecker(15)
    whole = sq.plan(graph, "4x4")
    monkeypatch.setattr("sesqui.algorithms.plan._SAMPLED_EDGES", 50_000)
    sampled = sq.plan(graph, "4x4")
    assert not sampled.equals(whole)
    for name in ("replication", "bytes_within_rows", "bytes_across_rows"):
        assert sampled[name].to_pylist() == pytest.approx(whole[name].to_pylist(), rel=0.05)


@pytest.mark.parametrize("grid", ["1x1", "64x64"])
def test_a_graph_without_edges_sends_nothing(grid):
    for vertices in ([], [1, 2]):
        rows = sq.plan(sq.from_edges([], [], vertices=vertices), grid).to_pylist()
        assert {(row["replication"], row["bytes_across_rows"]) for row in rows} == {(1, 0)}


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    src, dst, _ = graph500_tuples(8, 16, 0, Share())
    (tmp_path / "in.txt").write_text("".join(f"{u} {v}\n" for u, v in zip(src, dst, strict=True)))

    def across(text):
        return [row["bytes_across_rows"] for row in csv.DictReader(io.StringIO(text))]

    piped = across(CliRunner().invoke(app, "plan in.txt --grid 2x2").stdout)
    assert CliRunner().invoke(app, "plan in.txt --grid 2x2 --high-degree 3 -o plan.csv").exit_code == 0
    written = across((tmp_path / "plan.csv").read_text())
    assert [one == other for one, other in zip(piped, written, strict=True)] == [True] * 2 + [False] * 4
    refused = CliRunner().invoke(app, "plan in.txt --grid 9999x9999")
    assert refused.exit_code == 2
    assert "the limit is 4,096" in refused.stderr
