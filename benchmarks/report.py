"""Markdown tables, printed a row at a time as the figures come in."""

_LEAST_WIDTH = 7
_TEXT_COLUMNS = 2


class Table:
    def __init__(self, *headings: str) -> None:
        self._widths = [max(len(heading), _LEAST_WIDTH) for heading in headings]
        print()
        self.row(*headings)
        self.row(*("--" if at < _TEXT_COLUMNS else "--:" for at in range(len(headings))), fill="-")

    def row(self, *cells: str, fill: str = " ") -> None:
        padded = (
            (cell.ljust if at < _TEXT_COLUMNS else cell.rjust)(width, fill)
            for at, (cell, width) in enumerate(zip(cells, self._widths, strict=True))
        )
        print("|", " | ".join(padded), "|", flush=True)


def seconds(value: float) -> str:
    return f"{value:.5f}" if value < 0.1 else f"{value:.3f}"


def ratio(value: float) -> str:
    return f"{value:.2f}x"


def megabytes(count: int) -> str:
    return f"{count / 1e6:.0f}"
