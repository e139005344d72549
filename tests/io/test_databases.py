"""Real SQLite files and a real PostgreSQL server, alone and on several ranks."""

import signal
import sqlite3
import threading
import traceback
import uuid
from contextlib import closing
from unittest.mock import patch

import pyarrow as pa
import pytest
from io_support import read, rows_of
from on_ranks import on_ranks
from postgres_server import ENCODED_PASSWORD, programs, running_server
from typer.testing import CliRunner

import sesqui as sq
from sesqui.cli.commands import app
from sesqui.io.opening import open_edges
from sesqui.io.source import Share
from sesqui.runtime.cluster import cluster_of

postgresql = pytest.importorskip("adbc_driver_postgresql.dbapi", reason="needs the extra sql")

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) "
PATH = NUMBERS.format(3000) + "SELECT i AS src, i + 1 AS dst FROM n"
PATH_ROWS = [(i, i + 1) for i in range(1, 3001)]


@pytest.fixture(scope="module")
def postgres():
    if not programs():
        pytest.skip("needs PostgreSQL's server programs")
    with running_server() as url:
        yield url


@pytest.fixture
def sqlite(tmp_path):
    url = f"sqlite:///{tmp_path}/my #1 100%.db"
    execute(url, "PRAGMA journal_mode = WAL")
    return url


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    url = request.getfixturevalue(request.param)
    if request.param == "postgres":
        execute(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    execute(url, f"CREATE TABLE path AS {PATH}")
    return url


def execute(url, script):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(script)
    else:
        with postgresql.connect(url, autocommit=True) as connection:
            connection.cursor().executescript(script)


def test_tables_views_and_queries(url):
    execute(url, """CREATE VIEW "a"";b.c" AS SELECT 0.5 AS "Weight", dst AS "To", src AS "From" FROM path""")
    schema = "main" if url.startswith("sqlite") else "public"
    for table in ("path", "PATH", f'{schema}."path"', 'a";b.c', f'{schema}.a";b.c'):
        assert read(url, table=table) == PATH_ROWS
    assert read(url, table='a";b.c', weight=True)[0] == (1, 2, 0.5)
    assert read(url, query="SELECT 1 AS a, 2 AS a, 3 AS a; -- all", src=3, dst=2) == [(3, 2)]
    assert sq.pagerank(sq.read(url, query="SELECT * FROM path WHERE src < 0")).ids.tolist() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs --table or --query.*its tables are 'path'"),
        ({"table": "path; DROP TABLE path"}, "has no table"),
        ({"table": "path", "src": "payer"}, "no column 'payer'.*'src', 'dst'"),
        ({"query": "SELECT src, nullif(dst, 8) AS dst FROM path"}, r"row 7 \(column 'src' is 7\): .*'dst'.*null"),
        ({"query": "SELECT 1.5 AS src, 2 AS dst"}, "row 1.*column 'src'.*integer"),
        ({"query": "SELECT 1 AS src, 'a' AS dst"}, "integers"),
        ({"query": "SELECT 'a' AS src, 'b' AS dst", "vertices": [1]}, "vertices are integers"),
        ({"query": "SELECT 1 AS a, 2 AS b, '3' AS weight", "weight": True}, "weights must be numbers"),
        ({"query": "SELECT 1 a, 2 b, 0.5 w UNION ALL SELECT 1, 2, 9007199254740993", "weight": "w"}, r"2\^53"),
        ({"query": "DELETE FROM path RETURNING *"}, "only reads"),
    ],
)
def test_refusals(url, options, message):
    with pytest.raises(sq.InputError, match=message):
        read(url, **options)
    assert read(url, table="path") == PATH_ROWS


@pytest.mark.parametrize("odd", ["'7'", "7.5", "x'37'"])
def test_sqlite_converts_no_id_in_a_later_batch(sqlite, odd):
    with pytest.raises(sq.InputError, match=r"row 70000 .*'dst' holds"):
        read(sqlite, query=NUMBERS.format(70000) + f"SELECT i AS src, iif(i < 70000, i, {odd}) AS dst FROM n")


def test_sqlite_weights_may_turn_to_floats(sqlite):
    query = NUMBERS.format(70000) + "SELECT '007' a, 'b' b, iif(i < 70000, i, 0.1 + 0.2) w FROM n"
    assert [row[2] for row in read(sqlite, query=query, weight="w")] == [*range(1, 70000), 0.1 + 0.2]


def test_a_missing_file_or_extra(tmp_path):
    with pytest.raises(sq.InputError, match="No such file"):
        sq.read(f"sqlite:///{tmp_path}/absent.db", table="t")
    assert not list(tmp_path.iterdir())
    with pytest.raises(sq.InputError, match="not a file"):
        sq.read(f"sqlite:///{tmp_path}", table="t")
    with patch.dict("sys.modules", adbc_driver_sqlite=None), pytest.raises(sq.InputError, match=r"\.\[sql\]"):
        sq.read("sqlite:///any.db")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("7::int2", 7),
        ("'007'::varchar", "007"),
        ("'a'::char(4)", "a"),
        (f"'{uuid.UUID(int=171)}'::uuid", str(uuid.UUID(int=171))),
        ("9007199254740993.00", 2**53 + 1),
        ("18446744073709551615", 2**64 - 1),
        ("4000000000::oid", 4_000_000_000),
    ],
)
def test_postgres_ids(postgres, sql, expected):
    assert read(postgres, query=f"SELECT {sql}, {sql}") == [(expected, expected)]


def test_postgres_names_a_type_that_it_cannot_read(postgres):
    with pytest.raises(sq.InputError, match="'src' has type inet; CAST"):
        read(postgres, query="SELECT '10.0.0.1'::inet AS src, 'b' AS dst")


def test_postgres_weights(postgres):
    cases = {"0.9::real": pa.scalar(0.9, pa.float32()), "0.10": 0.1, "1.25::money": 1.25, f"{2**53 + 1}.0": 2**53 + 1}
    for sql, expected in cases.items():
        [batch] = open_edges(postgres, query=f"SELECT 1, 2, {sql}", weight=3).edges(Share())
        assert batch.weight.equals(pa.array([expected]))


def test_postgres_is_read_only_and_may_go_away(postgres):
    execute(postgres, "CREATE SEQUENCE counter")
    with pytest.raises(sq.InputError, match="read-only"):
        read(postgres, query="SELECT 1, nextval('counter')")
    ending = "CASE WHEN i = 9999 THEN pg_terminate_backend(pg_backend_pid())::int ELSE 0 END"
    with pytest.raises(sq.InputError, match=r"connection to .* was lost"):
        read(postgres, query=f"SELECT i, {ending} FROM generate_series(1, 99999) i")


def test_an_endless_query_is_not_run_by_read_and_ends_on_ctrl_c(postgres):
    source = open_edges(postgres, query="SELECT 1, 2 FROM pg_sleep(600)")
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        rows_of(source)


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://tester:hush@{}",
        "postgres://tester:hush@hush@{}",
        "postgresql://tester:hush/hush@{}",
        "postgresql://tester:hush?hush%zz@{}",
        "postgresql://tester@{}?password=hush@hush",
        "postgresql://tester@{}?password=hush&hush=hush",
        "postgresql://tester@{}&password=hush",
        "postgress://tester:hush@{}",
        "postgresql:/tester:hush@{}",
        "jdbc:postgresql://{}?password=hush",
        "host={} password=hush",
    ],
)
def test_no_password_in_errors(postgres, form):
    with pytest.raises(sq.InputError) as caught:
        sq.read(form.format(postgres.partition("@")[2]))
    assert "hush" not in "".join(traceback.format_exception(caught.value)) + repr(caught.value.__context__)


def test_the_command(url, tmp_path):
    output, stats = tmp_path / "out.csv", tmp_path / "stats.json"
    output.touch()
    ran = CliRunner().invoke(app, ["components", url, "--table=path", f"-o{output}", f"--stats={stats}", "--verify"])
    assert output.read_text().split()[1:] == [f"{vertex},1" for vertex in range(1, 3002)]
    shown = ran.output + stats.read_text() + CliRunner().invoke(app, ["info", url, "--query", PATH]).output
    assert "the query on" in shown
    assert ENCODED_PASSWORD[:4] not in shown + repr(sq.read(url, table="path"))


def test_no_password_in_a_report(url, tmp_path):
    pytest.importorskip("matplotlib", reason="needs the extra report")
    CliRunner().invoke(app, ["components", url, "--table=path", f"--report={tmp_path}/run.html"])
    page = (tmp_path / "run.html").read_text()
    assert "3,001" in page
    assert "s3cr" not in page


def test_later_passes_see_the_first_edges_or_fail(url):
    graph, cramped = sq.read(url, table="path"), open_edges(url, table="path")
    sq.components(graph)
    with patch("tempfile.tempdir", "/absent"):
        assert rows_of(cramped) == PATH_ROWS
    execute(url, "DELETE FROM path")
    assert len(sq.pagerank(graph, verify=True).ids) == 3001
    with pytest.raises(sq.InputError, match="TMPDIR"):
        rows_of(cramped)


def shares(comm, url, **options):
    cluster, mine = cluster_of(comm), []
    with cluster.together():
        for batch in open_edges(url, cluster=cluster, **options).edges(Share(comm.rank, comm.size)):
            cluster.poll()
            mine += zip(batch.src.to_pylist(), batch.dst.to_pylist(), strict=True)
    return comm.allgather(mine)


@on_ranks(2, 3)
def test_shares_are_disjoint_and_whole(comm, url):
    other = "CREATE TABLE other (src int PRIMARY KEY, dst int) " + (
        "WITHOUT ROWID"
        if url.startswith("sqlite")
        else "PARTITION BY RANGE (src); CREATE TABLE low PARTITION OF other FOR VALUES FROM (0) TO (700);"
        "CREATE TABLE high PARTITION OF other DEFAULT"
    )
    if comm.rank == 0:
        execute(url, f"{other}; INSERT INTO other SELECT * FROM path; CREATE VIEW seen AS SELECT * FROM path")
        execute(url, "CREATE TABLE empty (a int, b int); CREATE TABLE bad AS SELECT src, nullif(dst, 2999) FROM path")
    for table in ("path", "other", "seen"):
        parts = shares(comm, url, table=table)
        assert all(parts)
        assert sorted(row for part in parts for row in part) == PATH_ROWS
    assert not any(shares(comm, url, table="empty"))
    assert [part for part in shares(comm, url, query="SELECT 'a', 'b'") if part] == [[("a", "b")]]
    with pytest.raises(sq.InputError, match=r"of those where (rowid|ctid).* is 2998.*null"):
        shares(comm, url, table="bad")


@on_ranks(2, 3)
def test_all_shares_are_of_one_state_while_a_writer_commits(comm, url):
    from sesqui.io.databases.connection import Connection

    def after_a_commit(connection, sql, run=Connection.run):
        if "BEGIN" in sql and comm.rank == comm.size - 1:
            threading.Event().wait(0.1)  # The others begin first.
            execute(url, "UPDATE path SET dst = dst + 1")
        run(connection, sql)

    with patch.object(Connection, "run", after_a_commit):
        rows = [row for part in shares(comm, url, table="path") for row in part]
    assert sorted(src for src, _ in rows) == list(range(1, 3001))
    assert len({dst - src for src, dst in rows}) == 1


@on_ranks(2, 3)
def test_a_query_is_evaluated_once(comm, url):
    drawn = "WITH drawn AS MATERIALIZED (SELECT CAST(random() * 1e6 AS text) AS hub) "
    query = drawn + "SELECT hub, CAST(src AS text) FROM drawn, path ORDER BY random()"
    graph = sq.read(url, query=query, comm=comm)
    stats = sq.pagerank(graph, verify=True).stats
    assert (stats["vertices"], stats["edges"]) == (3001, 3000)
