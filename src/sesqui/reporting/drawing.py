"""Matplotlib figures as inline SVG, in one style. No text is ever read as mathematics."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from sesqui.runtime.arrays import Array

BLUE, ORANGE, GREEN, PURPLE, SKY, RED, GREY = (
    "#2a6fb0",
    "#e8932c",
    "#2e9e77",
    "#9467bd",
    "#74b9e3",
    "#c8502e",
    "#c3c9d1",
)
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED)
INK, FAINT = "#1f2933", "#5f6b7a"

MOST_BARS = 64

_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), FAINT),
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.titlesize": 9,
    "grid.color": "#edf0f3",
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.columnspacing": 1.2,
}


class Chart(NamedTuple):
    title: str
    figure: Figure
    caption: str


@contextmanager
def our_style() -> Iterator[None]:
    """The user's own settings, such as TeX for all text, do not apply."""
    with style.context(["default", _STYLE]):
        yield


def new_figure(panels: int = 1, height: float = 3.0, **shared: Any) -> tuple[Figure, list[Any]]:
    figure = Figure((6.2, height), layout="constrained")
    return figure, list(figure.subplots(1, panels, squeeze=False, **shared)[0])


def add_legend(figure: Figure, handles: list[Any] | None = None) -> None:
    figure.legend(handles=handles, loc="outside upper left", ncols=4)


def short(number: float, _position: object = None) -> str:
    """Like 12k or 3.4M."""
    for unit, size in (("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(number) >= 0.9995 * size:
            return f"{number / size:.3g}{unit}"
    return f"{number:.3g}"


def counting(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(short))


def logarithmic(axes: Any, which: str, lowest: float, highest: float) -> None:
    axes.set(**{f"{which}lim": (lowest, highest)})  # First, or the scale warns of data without a positive value.
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if highest < 300 * lowest else (1,), numticks=9))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(short))


def add_bars(axes: Any, bounds: Array, heights: Any, colour: str, **settings: Any) -> None:
    """Many become one outline, which keeps the page small."""
    if len(heights) <= MOST_BARS:
        axes.bar((bounds[:-1] + bounds[1:]) / 2, heights, 0.8, color=colour, **settings)
    else:
        axes.stairs(heights, bounds, fill=True, color=colour, **settings)


def add_numbered_bars(first: int, axes: Any, heights: Any, colour: str, **settings: Any) -> None:
    add_bars(axes, np.arange(len(heights) + 1) + first - 0.5, heights, colour, **settings)
    counting(axes.xaxis)
    axes.set_xlim(first - 0.6, first + len(heights) - 0.4)
    axes.grid(False, axis="x")


def as_svg(figure: Figure) -> str:
    """Without what only a file of its own needs, and without the ids that would repeat on a page."""
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = drawn.getvalue()
    svg = re.sub(r'<svg [^>]*(viewBox="[^"]*")[^>]*>', r"<svg \1>", svg[svg.index("<svg") :], count=1)
    return re.sub(r'<g id="\w+"', "<g", re.sub(r"\n\s*", " ", svg))
