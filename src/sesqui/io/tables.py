"""Reading the same columns from every file of a source, and the tables that hold vertices."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa

from sesqui.io.columns import (
    has_splink_tables,
    id_groups,
    names_vertices,
    namesakes,
    vertex_and_weight_columns,
    vertex_column,
)
from sesqui.io.formats.detection import open_table
from sesqui.io.joined import JoinedIds
from sesqui.io.places.files import find_files, input_name
from sesqui.io.places.input_file import LOCAL, Access, InputFile, PathName, portions
from sesqui.io.source import Share
from sesqui.io.table import Columns, Expectation, Piece, Table, Totals
from sesqui.io.values import shown
from sesqui.runtime.errors import InputError
from sesqui.runtime.progress import activity
from sesqui.runtime.threads import map_ahead

_KINDS = {None: "is text", True: "holds string ids", False: "holds integer ids"}


def name_of(source: object, files: list[InputFile]) -> str:
    if isinstance(source, str | os.PathLike):
        return input_name(source)
    return files[0].path + (f" and {len(files) - 1} more" if len(files) > 1 else "")


class Parts:
    """The files of one source. Only the first with any rows is opened now; the rest when they are read."""

    joined: JoinedIds | None = None

    def __init__(
        self, files: list[InputFile], name: str, expected: Expectation, choose: Callable[[Table], Columns]
    ) -> None:
        self.files, self.name, self._expected, self._choose = files, name, expected, choose
        self._headers: dict[int, Table | None] = {}
        self.first = next(self.tables(), None)
        if self.first and id_groups(self.first):  # Neo4j keeps a header in a file of its own, before its parts.
            self._expected = replace(expected, header_if_unsure=False)
        self.columns = choose(self.first) if self.first else Columns(())
        self.holds_strings = self.first.holds_strings(self.columns) if self.first else None
        """None for text, where only the rows can tell."""

    def tables(self) -> Iterator[Table]:
        return filter(None, (self._table(file) for file in self.files if file.size))

    def _table(self, file: InputFile) -> Table | None:
        table = open_table(file, self._expected)
        if table.stands_alone and len(self.files) > 1:
            raise InputError(f"{file.path} is {table.format}, which holds a whole graph, so it must be the only input")
        return table if table.width else None

    def read(
        self,
        share: Share,
        totals: list[Totals] | None = None,
        complete: Callable[[list[pa.Array]], list[pa.Array]] | None = None,
    ) -> Iterator[list[pa.Array]]:
        """The checked columns of this share's rows, a batch at a time and in the files' order.

        `totals` gains an item for each batch as it was stored. Then `complete` may add rows, and ids are joined.
        """
        mine = portions(self.files, share)

        def pieces() -> Iterator[tuple[Piece, Table, Columns]]:
            for file, portion in mine:
                if opened := self._open(file):
                    yield from ((piece, *opened) for piece in opened[0].pieces(portion, opened[1]))

        def decoded(task: tuple[Piece, Table, Columns]) -> tuple[list[pa.Array], float]:
            piece, table, columns = task
            arrays = piece.decode()
            if totals is not None:
                totals.append(Totals(len(arrays[0]), 0 if piece.checksum is None else int(piece.checksum[0])))
            if len(arrays[0]):
                arrays = complete(arrays) if complete else arrays
                arrays = self.joined.join(arrays, columns, table.name) if self.joined else arrays
            return arrays, piece.stored_bytes

        is_packed = self.first is not None and self.first.file.is_sequential
        total = None if is_packed else sum(portion.stop - portion.start for _, portion in mine)
        with activity(f"Reading {self.name}", total) as progress:
            for arrays, size in map_ahead(decoded, pieces()):
                progress.done += size
                if len(arrays[0]):
                    yield arrays

    def _open(self, file: InputFile) -> tuple[Table, Columns] | None:
        first = self.first
        if first is None:
            return None
        if file is first.file:
            return first, self.columns
        if (table := self._table(file)) is None:
            return None
        columns = self._like_first(table, first) or self._chosen_anew(table, first)
        if len(columns.recipes) != len(self.columns.recipes) or len(columns.ids) != len(self.columns.ids):
            raise InputError(f"{file.path} and {first.file.path} do not form their ids from the same parts")
        if (columns.weight is None) != (self.columns.weight is None):
            raise InputError(f"only one of {file.path} and {first.file.path} has weights")
        if (kind := table.holds_strings(columns)) != self.holds_strings:
            raise InputError(
                f"{file.path} {_KINDS[kind]}, but {first.file.path} {_KINDS[self.holds_strings]}; "
                "the files of one input must be alike"
            )
        if table.directed not in (None, first.directed):
            raise InputError(f"{file.path} and {first.file.path} do not declare the same direction")
        return table, columns

    def _chosen_anew(self, table: Table, first: Table) -> Columns:
        """Any two columns would pass for ends, so a table of something else must not slip in among the parts."""
        columns = self._choose(table)
        if table.names and first.names and (columns.are_guessed or self.columns.are_guessed):
            raise InputError(
                f"{table.name} has the header {shown(', '.join(table.names))}, but {first.name} has "
                f"{shown(', '.join(first.names))}; leave out a file that holds no edges, join pieces that share one "
                "header with cat, or give --src and --dst as positions"
            )
        return columns

    def _header_before(self, file: InputFile) -> Table | None:
        for index in reversed(range(self.files.index(file))):
            if index not in self._headers:
                table = self._table(self.files[index])
                self._headers[index] = table if table and table.names else None
            if self._headers[index]:
                return self._headers[index]
        return None

    def _like_first(self, table: Table, first: Table) -> Columns | None:
        """The first file's columns: by name, or by position in a part without a header."""
        if table.is_bipartite and not first.is_bipartite:
            return None
        if table.names is None and id_groups(first):
            headed = self._header_before(table.file) or first
            return self._choose(headed) if headed.width == table.width else None
        if first.names is None or table.names is None:
            return self.columns if table.names is None and table.width == first.width else None
        if has_splink_tables(table.names) != has_splink_tables(first.names):
            return None
        if table.names == first.names:
            return self.columns
        found = {position: namesakes(table.names, first.names[position]) for position in self.columns.positions}
        if any(len(places) != 1 for places in found.values()):
            return None
        return self.columns.moved({position: places[0] for position, places in found.items()})


def open_vertices(
    source: PathName, header: bool | None = None, joined: JoinedIds | None = None, access: Access = LOCAL
) -> Parts:
    def names_columns(row: list[str]) -> bool:
        return names_vertices(row) or bool(joined and joined.names_parts(row))

    expected = Expectation(1, names_columns, "put the header `id` above the vertices", header_if_unsure=header)
    files = find_files(source, access)
    parts = Parts(files, name_of(source, files), expected, joined.vertex_columns if joined else vertex_column)
    parts.joined = joined
    return parts


def read_vertex_values(path: PathName, columns: Columns | None = None) -> tuple[pa.Array, pa.Array]:
    """A table of ids and numbers, whole. Its ids are typed as in a batch of edges."""
    expected = Expectation(2, names_vertices, "put the header `id,weight` above the rows", True if columns else None)
    parts = Parts(
        find_files(path), input_name(path), expected, (lambda _: columns) if columns else vertex_and_weight_columns
    )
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
