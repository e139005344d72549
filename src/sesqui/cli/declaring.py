"""Turning a function into a command, with the options and the handling of errors that commands share."""

import inspect
import traceback
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import is_dataclass
from functools import wraps
from typing import Any

import typer

from sesqui.cli import joining
from sesqui.cli.options import Ranks
from sesqui.cli.progress import display
from sesqui.cli.terminal import show_error
from sesqui.runtime.errors import InputError, VerificationError
from sesqui.runtime.launchers import launched_task


def command(app: typer.Typer, name: str | None = None) -> Callable[[Callable[..., None]], None]:
    """Like `app.command()`, but a parameter whose type is a dataclass stands for an option per field."""

    def register(function: Callable[..., None]) -> None:
        own = inspect.signature(function).parameters
        groups = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = [own[name] for name in own if name not in groups]
        parameters += [parameter for fields in members.values() for parameter in fields.values()]

        @wraps(function)
        def invoke(**values: Any) -> None:
            for key, group in groups.items():
                values[key] = group(**{field: values.pop(field) for field in members[key]})
            _run(lambda: function(**values), next((v for v in values.values() if isinstance(v, Ranks)), None))

        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        invoke.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        )
        app.command(name)(invoke)

    return register


def _run(work: Callable[[], None], on_ranks: Ranks | None) -> None:
    """A command without the options for ranks runs once, however many tasks a launcher has started."""
    try:
        if on_ranks and (on_ranks.ranks or 1) > 1 and launched_task() is None:
            from sesqui.cli.launching import run_on_ranks

            raise typer.Exit(run_on_ranks(on_ranks.ranks or 1))
        if on_ranks or joining.is_first():
            with display.shown_if_slow(), joining.joined(on_ranks.ranks, _explain) if on_ranks else nullcontext():
                work()
    except BrokenPipeError:
        raise  # Typer ends quietly.
    except (VerificationError, MemoryError, InputError, OSError) as error:
        raise typer.Exit(_explain(error)) from None


def _explain(error: Exception) -> int:
    """Show the error, and return the exit status."""
    display.hide()
    if isinstance(error, VerificationError):
        show_error(f"the answer failed its check: {error}")
        return 1
    if isinstance(error, MemoryError | InputError | OSError):
        show_error(f"out of memory. {error}".strip() if isinstance(error, MemoryError) else str(error))
        return 2
    traceback.print_exception(error)
    return 1
