"""What `info` says about memory, and the refusal of a graph that cannot fit."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from on_ranks import on_ranks
from ranks_support import once

import sesqui as sq
from sesqui.io.source import Share
from sesqui.runtime.cluster import cluster_of
from sesqui.runtime.memory import cgroup_limits, usable_memory


@pytest.fixture
def edges(tmp_path, monkeypatch):
    """100,000 edges, which need 1.4 MB more than an empty graph; the limit leaves them 0.5."""
    src, dst = np.random.default_rng(0).integers(0, 500, (2, 100_000))
    pq.write_table(pa.table({"src": src, "dst": dst, "weight": np.arange(len(src))}), tmp_path / "g.parquet")
    sq.read(tmp_path / "g.parquet").save(tmp_path / "g.sesqui")
    monkeypatch.setenv("SESQUI_MEMORY", "100.5MB")
    return tmp_path / "g.parquet"


def test_a_graph_that_cannot_fit_is_refused_before_it_is_read(edges, monkeypatch):
    graph = sq.read(edges)
    monkeypatch.setattr(graph.source, "edges", None)
    with pytest.raises(sq.InputError, match=r"g\.parquet does not fit in memory: 100,000 edges.*--ranks"):
        sq.pagerank(graph)


def test_one_of_unknown_size_is_refused_while_it_is_read(edges, monkeypatch):
    graph = sq.read(edges)
    monkeypatch.setattr(graph.source, "estimated_edges", lambda: None)
    with pytest.raises(sq.InputError, match="does not fit in memory: 500 vertices"):
        graph.build()


def _parts_of_which_the_first_packs_well(folder):
    pq.write_table(pa.table({"src": [1] * 20_000, "dst": [2] * 20_000}), folder / "a.parquet")
    src, dst = np.random.default_rng(0).integers(0, 2**62, (2, 1000))
    pq.write_table(pa.table({"src": src, "dst": dst}), folder / "b.parquet")


def _batches_of_which_the_first_is_long(folder):
    first = pa.record_batch({"src": [1] * 20_900, "dst": [2] * 20_900})
    with pa.ipc.new_file(folder / "g.arrow", first.schema) as writer:
        for batch in [first, *[first[:1]] * 100]:
            writer.write_batch(batch)


def _text_with_short_rows_in_the_middle(folder):
    long = f"1,2,{'x' * 500}\n" * 500
    (folder / "g.csv").write_text("src,dst,note\n" + long + "1,2,\n" * 20_000 + long)


@pytest.mark.parametrize(
    "write",
    [_parts_of_which_the_first_packs_well, _batches_of_which_the_first_is_long, _text_with_short_rows_in_the_middle],
)
def test_a_graph_that_only_looks_too_large_is_not_refused(tmp_path, monkeypatch, write):
    """The limit leaves room for about 35,000 edges."""
    write(tmp_path)
    monkeypatch.setenv("SESQUI_MEMORY", "100.5MB")
    graph = sq.read(f"{tmp_path}/*")
    assert graph.source.estimated_edges() > 100_000
    assert graph.build().edge_count == 21_000


@on_ranks(3)
def test_a_rank_that_reads_more_than_its_share_need_not_hold_its_rows(comm, tmp_path):
    ends = np.random.default_rng(0).integers(0, 50, (2, 50_000))
    once(comm, lambda: np.savetxt(tmp_path / "g.txt", ends.T, "%d"))
    graph = sq.read(tmp_path / "g.txt", directed=False, comm=comm)
    batches = [] if comm.rank else list(graph.source.edges(Share()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph.source, "edges", lambda share: iter(batches))
        patch.setenv("SESQUI_MEMORY", "100.5MB")
        assert graph.build().edge_count == 50_000


def test_what_does_not_hold_the_edges_is_not_refused(edges):
    assert len(sq.components(sq.read(edges))) == len(sq.partition(sq.read(edges), parts=2, method="stream")) == 500
    assert len(sq.components(sq.read(edges.with_suffix(".sesqui")))) == 500


@pytest.mark.parametrize("directed", [True, False])
def test_info_streams_a_graph_that_cannot_fit(edges, monkeypatch, directed):
    """With weights no repeat is merged, so both ways must count alike."""
    streamed = sq.read(edges, weight=True, directed=directed, vertices=[-1]).info()
    monkeypatch.delenv("SESQUI_MEMORY")
    held = sq.read(edges, weight=True, directed=directed, vertices=[-1]).info()
    assert {name for name in held if held[name] != streamed[name]} == {
        "repeats merged",
        "memory for a run",
        "memory limit",
    }
    assert streamed["memory for a run"].startswith(held["memory for a run"])
    assert "--ranks" in streamed["memory for a run"]


@pytest.mark.parametrize(
    ("line", "folder", "name"),
    [("0::/job/task", ".", "memory.max"), ("4:cpu,memory:/job/task", "memory", "memory.limit_in_bytes")],
)
def test_the_limit_of_a_group_above_counts(tmp_path, line, folder, name):
    (tmp_path / "cgroup").write_text(f"9:pids:/other\n{line}\n")
    (task := tmp_path / folder / "job/task").mkdir(parents=True)
    (task / name).write_text("max\n")
    (task.parent / name).write_text("4096\n")
    assert list(cgroup_limits(tmp_path / "cgroup", tmp_path)) == [("cgroup job", 4096)]


@on_ranks(3)
def test_the_ranks_of_a_host_share_its_memory(comm):
    assert usable_memory(cluster := cluster_of(comm)) == usable_memory() // cluster.size
