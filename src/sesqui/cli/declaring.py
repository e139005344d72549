"""Turning a function into a command, with the options and the handling of errors that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any, NoReturn

import typer

from sesqui.cli.progress import display
from sesqui.cli.terminal import show_error
from sesqui.runtime.errors import InputError, VerificationError


def command(app: typer.Typer) -> Callable[[Callable[..., None]], None]:
    """Like `app.command()`, but a parameter whose type is a dataclass stands for an option per field."""

    def register(function: Callable[..., None]) -> None:
        own = inspect.signature(function).parameters
        groups = {name: own[name].annotation for name in own if is_dataclass(own[name].annotation)}
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}
        parameters = [own[name] for name in own if name not in groups]
        parameters += [parameter for fields in members.values() for parameter in fields.values()]

        @wraps(function)
        def invoke(**values: Any) -> None:
            for name, group in groups.items():
                values[name] = group(**{field: values.pop(field) for field in members[name]})
            _run(lambda: function(**values))

        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        invoke.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        )
        app.command()(invoke)

    return register


def _run(work: Callable[[], None]) -> None:
    try:
        with display.shown_if_slow():
            work()
    except VerificationError as error:
        _fail(1, f"the answer failed its check: {error}")
    except MemoryError as error:
        _fail(2, f"out of memory. {error}".strip())
    except BrokenPipeError:
        raise  # Typer ends quietly.
    except (InputError, OSError) as error:
        _fail(2, str(error))


def _fail(status: int, message: str) -> NoReturn:
    show_error(message)
    raise typer.Exit(status)
