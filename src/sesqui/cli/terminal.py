"""Summaries and messages. Users' text stays text: it is never markup, and never an escape sequence."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer

from sesqui.runtime.wording import figure, printable


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def show_error(message: str) -> None:
    typer.echo(f"{typer.style('Error:', fg='red', bold=True)} {printable(message)}", err=True)


def show_facts(facts: Mapping[str, Any]) -> None:
    """A line for each, unwrapped, so that they can be searched and copied."""
    width = max(map(len, facts))
    for name, value in facts.items():
        typer.echo(f"{typer.style(name.replace('_', ' ').ljust(width), bold=True)}  {figure(value)}")


def show_rows(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column(heading, justify="right", overflow="fold") for heading in headings]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"\n{title}", style="bold")
    console.print(table)
