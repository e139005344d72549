"""Users' text, and figures, as people read them."""

from typing import Any


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def figure(value: Any) -> str:
    """A fact as people read it. Ids are not facts: pass them as text, so that they keep their digits."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:,.6g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(figure, value)) or "none"
    return "none" if value is None else printable(str(value))
