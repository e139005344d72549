"""Where a command's table goes, and whether it may go there."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from sesqui.cli.interrupts import unwinding
from sesqui.cli.progress import display
from sesqui.runtime.errors import InputError


def has_table_target(output: Path | None) -> bool:
    return output is not None or not sys.stdout.isatty()


def check_outputs(output: Path | None, stats: Path | None = None, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse now what would fail after the work, or would overwrite something that the run needs."""
    from sesqui.io.atomic import check_writable
    from sesqui.io.files import find_files
    from sesqui.io.writers import check_output

    if output:
        check_output(output)
    if stats:
        check_writable(stats)
    targets = [Path(os.path.realpath(os.path.expanduser(path))) for path in (output, stats) if path]
    if len(set(targets)) < len(targets):
        raise InputError(f"{output}: the output and the stats need a file each")
    for target in filter(Path.is_file, targets):
        if inputs and any(target.samefile(file.path) for file in find_files(inputs)):
            raise InputError(f"{target} is an input of this run; write to another file")


def deliver(output: Path | None, write: Callable[[Path | BinaryIO], object]) -> None:
    """Call `write` with the output file or, without one, with standard output."""
    try:
        if output:
            with unwinding():
                write(output)
        else:
            display.hide()  # The other end of the pipe may print on the same terminal.
            write(sys.stdout.buffer)
    except BrokenPipeError:  # The reader has all it wants. Python must not try to flush the rest at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
