import pytest
from typer.testing import CliRunner

from sesqui.cli.commands import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, which holds edges.csv: a>b, b>c, a>c and x>y."""
    (tmp_path / "edges.csv").write_text("src,dst,weight\na,b,1\nb,c,2\na,c,5\nx,y,1\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def sesqui_command():
    """Run a command line in this process, with its output going into a pipe."""

    def run(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
