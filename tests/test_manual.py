"""The manual's examples run as written, in a folder with small files of the names that they use."""

import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from graphs import uniform
from typer.testing import CliRunner

import sesqui as sq
from sesqui.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "examples/README.md", *(f"docs/{page.name}" for page in sorted((ROOT / "docs").glob("*.md")))]
# Other tests bring a server or a device, start ranks, and run the tutorial and the benchmark at a small scale.
NEEDS_MORE = re.compile(r"postgresql://|--device cuda|sesqui graph500|mpi4py|sq\.Program")
ON_RANKS = re.compile(r" --(ranks \d+|grid \S+(?= --placement))")


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = (line for _, block in blocks(page) for line in block.splitlines())
    return [ON_RANKS.sub("", line) for line in lines if line.startswith("sesqui ") and not NEEDS_MORE.search(line)]


def programs(page):
    return [block for language, block in blocks(page) if language == "python" and not NEEDS_MORE.search(block)]


@pytest.fixture
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    random = uniform(200, 1000)
    edges = pd.DataFrame({"src": random.src, "dst": random.dst})
    Path("pairs").mkdir()
    edges.assign(score=(random.src + random.dst) / 400).to_parquet("pairs/0.parquet")
    for name in ("edges", "pairs", "links", "follows", "kron"):
        edges.to_parquet(f"{name}.parquet")
    for name in ("edges.txt", "edges.txt.gz"):
        edges.to_csv(name, sep=" ", header=False, index=False)
    edges.to_csv("roads.csv", index=False)
    pd.read_csv("examples/payments.csv").to_parquet("payments.parquet")
    with closing(sqlite3.connect("matches.db")) as database:
        edges.to_sql("pairs", database, index=False)


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("page", list(filter(commands, PAGES)))
def test_the_commands_run_on_one_rank(page, tmp_path):
    for line in commands(page):
        words = shlex.split(line.replace("/mnt/ssd", str(tmp_path)), comments=True)[1:]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, (line, result.output)
        assert Path(words[words.index("-o") + 1]).exists() if "-o" in words else result.output, line


@pytest.mark.usefixtures("_inputs")
@pytest.mark.parametrize("page", list(filter(programs, PAGES)))
def test_the_python_examples_run(page, capsys):
    for block in programs(page):
        exec(block, {"sq": sq, "graph": sq.read("edges.parquet")})
    if any("top(3)" in block for block in programs(page)):
        assert re.match(r"\[\('\w+', 0\.\d+\)", capsys.readouterr().out)
