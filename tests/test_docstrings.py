"""The examples in docstrings run. Only modules that have one are imported, so no optional library is needed."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

import sesqui

PACKAGE = Path(sesqui.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if re.search(r"^ *>>> ", path.read_text(encoding="utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("module", MODULES)
def test_examples(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted
    assert not failed
