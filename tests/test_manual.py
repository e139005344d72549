"""The Python examples of the README and the usage page run as written."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_examples_run(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    for block in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        exec(block, {})
    assert re.match(r"\[\('\w+', 0\.\d+\)", capsys.readouterr().out)
