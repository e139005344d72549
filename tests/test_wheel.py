"""A wheel of this checkout works elsewhere, with nothing writable beside its code."""

import json
import os
import subprocess
import sys
import zipfile
from importlib.metadata import Distribution
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
CLUSTERS = "id,component\n1,1\n2,1\n3,3\n4,3\n"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    builders = pytest.importorskip("hatchling.builders.wheel")
    folder = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(next(builders.WheelBuilder(str(ROOT)).build(directory=str(folder)))) as wheel:
        wheel.extractall(folder)
    for package in list(folder.rglob("__init__.py")):
        package.with_name("__pycache__").touch()  # A file in the cache's place stops root too, as modes would not.
    return folder


def sesqui(site, folder, home, *words, before=""):
    """The wheel's own entry point, in a new process."""
    (entry,) = Distribution.at(next(site.glob("*.dist-info"))).entry_points.select(group="console_scripts")
    code = f"import sys, {entry.module} as m; {before}\nassert m.__file__.startswith({str(site)!r}); m.{entry.attr}()"
    environment = {"HOME": str(home), "PYTHONPATH": str(site), "PATH": os.environ["PATH"]}
    (folder / "pairs.csv").write_text("src,dst\n2,1\n3,4\n")
    command = [sys.executable, "-c", code, "components", "pairs.csv", *words]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_it_holds_every_file_of_the_package(site):
    files = [path for path in (ROOT / "src").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert [path for path in files if not (site / path.relative_to(ROOT / "src")).exists()] == []


def test_the_second_run_loads_kernels_from_the_users_cache(site, tmp_path):
    for compiles in (True, False):
        done = sesqui(site, tmp_path, tmp_path, "--stats", "stats.json")
        assert (done.stdout, done.stderr) == (CLUSTERS, "")
        assert bool(json.loads((tmp_path / "stats.json").read_text())["kernels_compiled"]) == compiles
    assert list(tmp_path.rglob("*.nbc"))


def test_without_a_home_there_is_still_an_answer(site, tmp_path):
    done = sesqui(site, tmp_path, os.devnull)
    assert (done.stdout, done.stderr) == (CLUSTERS, "")


def test_a_missing_extra_is_named_with_its_libraries(site, tmp_path):
    done = sesqui(site, tmp_path, tmp_path, "--report", "run.html", before="sys.modules['matplotlib'] = None")
    assert done.returncode == 2
    assert 'pip install ".[report]"' in done.stderr
    assert 'pip install "matplotlib>=' in done.stderr
