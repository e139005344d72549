"""Options that choose some of a list of names."""

from collections.abc import Iterable

import typer


def some_of(names: Iterable[str], *flags: str) -> object:
    return typer.Option(*flags, help=f"Any of {', '.join(names)}; repeatable. All by default.", show_default=False)


def the_chosen(wanted: list[str] | None, names: Iterable[str]) -> list[str]:
    if unknown := set(wanted or ()) - set(names):
        raise typer.BadParameter(f"{unknown.pop()!r} is not one of {', '.join(names)}")
    return wanted or list(names)
