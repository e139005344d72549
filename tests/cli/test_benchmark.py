import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def _importable(monkeypatch):
    monkeypatch.syspath_prepend(PROJECT)


def test_the_benchmark_runs_at_a_small_scale(folder):
    pytest.importorskip("polars")
    command = [sys.executable, "-m", "benchmarks", "--scale=8", "--graph=kron", "--quick", f"--work={folder}"]
    process = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    kernels = [line.split()[3] for line in process.stdout.splitlines() if line.startswith("| kron")]
    assert kernels == ["bfs", "sssp", "components", "pagerank", "triangle_count", "forest", "components", "pagerank"]
    assert "geometric mean" in process.stdout


def test_answers_that_differ_stop_the_benchmark(folder):
    from benchmarks import compute, file_to_file
    from benchmarks.kernels import Measurement
    from benchmarks.processes import BenchmarkError

    with pytest.raises(BenchmarkError, match="reached"):
        compute.compare(Measurement(1, 1, 1, {"reached": 5}), Measurement(1, 1, 1, {"reached": 6}), "bfs")
    (folder / "a.csv").write_text("id,rank\n1,0.5\n2,0.5\n")
    (folder / "b.csv").write_text("id,rank\n1,0.5001\n2,0.4999\n")
    with pytest.raises(BenchmarkError, match="differ"):
        file_to_file.compare(folder / "a.csv", folder / "b.csv", "pagerank")
