"""Ranks in rows. Links inside a row are fast, and those between rows are slow."""

import re
from collections.abc import Hashable, Sequence
from typing import Self

import numpy as np

from sesqui.runtime.errors import InputError


class Grid:
    """Rows may differ in length: a short row then serves the columns it lacks with its own ranks in turn."""

    def __init__(self, row_names: Sequence[Hashable]) -> None:
        """`row_names` has an item per rank, equal for the ranks of one row."""
        members: dict[Hashable, list[int]] = {}
        for rank, name in enumerate(row_names):
            members.setdefault(name, []).append(rank)
        self.size, self.rows, self.columns = len(row_names), len(members), max(map(len, members.values()))
        self.rank_at = np.array([np.resize(row, self.columns) for row in members.values()])
        self.row_of, self.column_of = np.zeros((2, self.size), np.int64)
        for row, ranks in enumerate(members.values()):
            self.row_of[ranks], self.column_of[ranks] = row, np.arange(len(ranks))

    def __str__(self) -> str:
        return f"{self.rows}x{self.columns}"

    @classmethod
    def parse(cls, shape: str | tuple[int, int], ranks: int | None = None, most_ranks: int | None = None) -> Self:
        """`RxC` or `(R, C)`: R rows of C consecutive ranks."""
        text = shape if isinstance(shape, str) else "x".join(map(str, shape))
        if not (match := re.fullmatch(r"([1-9]\d{0,3})[xX]([1-9]\d{0,3})", text)):
            raise InputError(f"a grid is rows x columns, each from 1 to 9999, such as 2x4; not {shape!r}")
        rows, columns = map(int, match.groups())
        if ranks not in (None, rows * columns):
            raise InputError(f"the grid {text} has {rows * columns} ranks, but this job has {ranks}")
        if most_ranks is not None and rows * columns > most_ranks:
            raise InputError(f"the grid {text} has {rows * columns:,} ranks, and the limit is {most_ranks:,}")
        return cls([rank // columns for rank in range(rows * columns)])
