"""Where a command's table goes, and whether it may go there."""

import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from sesqui.cli.interrupts import unwinding
from sesqui.cli.joining import is_first, output_is_terminal
from sesqui.cli.progress import display
from sesqui.runtime.errors import InputError


def has_table_target(output: str | None) -> bool:
    return output is not None or not output_is_terminal()


def check_outputs(
    output: str | None, stats: Path | None = None, inputs: Sequence[str | Path] = (), report: Path | None = None
) -> None:
    """Refuse now what would fail after the work, or would overwrite something that the run needs."""
    from sesqui.io.atomic import check_writable, refuse_overwriting
    from sesqui.io.writers import check_output

    if not is_first():  # It alone writes files, so other hosts need not see their folder.
        return
    if output is not None:
        check_output(output)
    if stats:
        check_writable(stats)
    if report:
        from sesqui.reporting.report import check_report

        check_report(report)
    roles: dict[Path, str] = {}
    for role, path in (("output", output), ("stats", stats), ("report", report)):
        if path and (other := roles.setdefault(_real(path), role)) != role:
            raise InputError(f"{path}: the {other} and the {role} need a file each")
    refuse_overwriting(list(roles), inputs)


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(path)))


def deliver(output: str | None, write: Callable[[str | BinaryIO], object]) -> None:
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
