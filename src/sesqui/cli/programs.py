"""What `sesqui run` needs: the program in a user's file, and the values on the command line."""

import runpy
import sys
import traceback
from ast import literal_eval
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sesqui
from sesqui.runtime.errors import InputError, ProgramError

if TYPE_CHECKING:
    from sesqui import Program


def load_program(path: Path) -> "Program":
    """Run the file, and take its variable `program`, or else its only Program."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    sys.path.insert(0, str(path.resolve().parent))  # For helpers beside it, as `python` does.
    try:
        names = runpy.run_path(str(path))
    except SyntaxError as error:
        raise ProgramError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    except Exception as error:
        raise ProgramError(_at_last_line_of(path, error)) from None
    programs = {name: value for name, value in names.items() if isinstance(value, sesqui.Program)}
    if "program" not in programs and len(programs) != 1:
        found = f"it has {', '.join(programs)}" if programs else "it has none"
        raise ProgramError(f"{path} must define one sesqui.Program, or name the one to run `program`; {found}")
    return programs.get("program") or programs.popitem()[1]


def _at_last_line_of(path: Path, error: Exception) -> str:
    if isinstance(error, ProgramError) and ", line " in str(error):
        return str(error)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return f"{path}{f', line {lines[-1]}' if lines else ''}: {cause}"


def named_values(words: list[str] | None, option: str) -> dict[str, Any]:
    """From `NAME=VALUE`, where the value is a number, true or false, or a tuple of numbers."""
    values = {}
    for word in words or []:
        name, _, text = word.rpartition("=")
        try:
            values[name] = float(text) if "inf" in text and "," not in text else literal_eval(text.capitalize())
        except (ValueError, SyntaxError):
            name = ""
        if not name:
            raise InputError(f"{option} takes a name, = and a number; not {word!r}")
    return values
