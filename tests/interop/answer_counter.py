"""A pytest plugin for NetworkX's own tests: it counts the calls that our back end answers, and saves the counts."""

import json
import os
from collections import Counter
from pathlib import Path

from sesqui.interop.backend import Backend
from sesqui.interop.info import FUNCTIONS

answered = Counter()


def counting(name, function):
    def call(*args, **kwargs):
        result = function(*args, **kwargs)
        answered[name] += 1
        return result

    return staticmethod(call)


def pytest_configure():
    for name in FUNCTIONS:
        setattr(Backend, name, counting(name, getattr(Backend, name)))


def pytest_sessionfinish():
    Path(os.environ["SESQUI_ANSWERS"]).write_text(json.dumps(answered))
