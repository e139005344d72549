"""Reading the same columns from every file of a source, and the tables that hold vertices."""

import os
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa

from sesqui.io.columns import names_vertices, vertex_and_weight_columns, vertex_column
from sesqui.io.files import InputFile, PathName, find_files, portions
from sesqui.io.formats import open_table
from sesqui.io.source import Share
from sesqui.io.table import Columns, Expectation, Piece, Table
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity
from sesqui.runtime.threads import map_ahead

_KINDS = {None: "is text", True: "holds string ids", False: "holds integer ids"}


class Parts:
    """The files of one source. Only the first with any rows is opened now; the rest when they are read."""

    def __init__(
        self, source: PathName | Iterable[PathName], expected: Expectation, choose: Callable[[Table], Columns]
    ) -> None:
        self.files = find_files(source)
        self._expected, self._choose = expected, choose
        more = f" and {len(self.files) - 1} more" if len(self.files) > 1 else ""
        self.name = os.fspath(source) if isinstance(source, str | os.PathLike) else self.files[0].path + more
        tables = (open_table(file, expected) for file in self.files if file.size)
        self.first = next((table for table in tables if table.width), None)
        self.columns = choose(self.first) if self.first else Columns(())
        self.holds_strings = self.first.holds_strings(self.columns) if self.first else None
        """None for text, where only the rows can tell."""

    def read(self, share: Share) -> Iterator[list[pa.Array]]:
        """The checked columns of this share's rows, a batch at a time and in the files' order."""
        mine = portions(self.files, share)

        def pieces() -> Iterator[Piece]:
            for file, portion in mine:
                if opened := self._open(file):
                    yield from opened[0].pieces(portion, opened[1])

        is_packed = any(file.compression for file, _ in mine)
        total = None if is_packed else sum(portion.stop - portion.start for _, portion in mine)
        with activity(f"Reading {self.name}", total) as progress:
            for columns, size in map_ahead(lambda piece: (piece.decode(), piece.stored_bytes), pieces()):
                progress.done += size
                if len(columns[0]):
                    yield columns

    def _open(self, file: InputFile) -> tuple[Table, Columns] | None:
        first = self.first
        if first is None:
            return None
        if file is first.file:
            return first, self.columns
        table = open_table(file, self._expected)
        if table.width == 0:
            return None
        columns = self._like_first(table, first) or self._choose(table)
        if (kind := table.holds_strings(columns)) != self.holds_strings:
            raise InputError(
                f"{file.path} {_KINDS[kind]}, but {first.file.path} {_KINDS[self.holds_strings]}; "
                "the files of one input must be alike"
            )
        if table.directed not in (None, first.directed):
            raise InputError(f"{file.path} and {first.file.path} do not declare the same direction")
        return table, columns

    def _like_first(self, table: Table, first: Table) -> Columns | None:
        """The first file's columns: by name, or by position in a part without a header."""
        if first.names is None or table.names is None:
            return self.columns if table.names is None and table.width == first.width else None
        names = [first.names[position] for position in self.columns.positions]
        if any(table.names.count(name) != 1 for name in names):
            return None
        positions = [table.names.index(name) for name in names]
        count = len(self.columns.ids)
        return Columns(tuple(positions[:count]), *positions[count:])


def open_vertices(source: PathName, header: bool | None = None) -> Parts:
    advice = "put the header `id` above the vertices"
    return Parts(source, Expectation(1, names_vertices, advice, header_if_unsure=header), vertex_column)


def read_vertex_values(path: PathName, columns: Columns | None = None) -> tuple[pa.Array, pa.Array]:
    """A table of ids and numbers, whole. Its ids are typed as in a batch of edges."""
    expected = Expectation(2, names_vertices, "put the header `id,weight` above the rows", True if columns else None)
    parts = Parts(path, expected, (lambda _: columns) if columns else vertex_and_weight_columns)
    batches = list(parts.read(Share()))
    if not batches:
        raise InputError(f"{parts.name} has no rows")
    ids, numbers = zip(*batches, strict=True)
    return _joined(ids, [pa.int64(), pa.uint64(), pa.large_string()]), _joined(numbers, [pa.float64()])


def _joined(arrays: tuple[pa.Array, ...], wider: list[pa.DataType]) -> pa.Array:
    """One array: of the type that all have, else of the first of the `wider` types that can hold them."""
    types = {array.type for array in arrays}
    if len(types) == 1:
        return pa.concat_arrays(arrays)
    if pa.large_string() not in types:
        for candidate in wider[:-1]:
            try:
                return pa.concat_arrays([array.cast(candidate) for array in arrays])
            except pa.ArrowInvalid:
                continue
    return pa.concat_arrays([array.cast(wider[-1], safe=False) for array in arrays])
