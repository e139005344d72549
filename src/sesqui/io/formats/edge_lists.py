"""Lists and tables as others publish them, and what their headers declare: SNAP, KONECT, Gephi and Cytoscape."""

import re
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from sesqui.io.arrow import string_scalar
from sesqui.io.columns import has_usual_names
from sesqui.io.places.input_file import InputFile
from sesqui.io.table import Columns, Expectation, Totals
from sesqui.io.text.blocks import Block, error_at
from sesqui.io.text.head import SAMPLE_ROWS, Layout, read_head, read_layout
from sesqui.io.text.rows import SPACES, split_rows
from sesqui.io.text.table import TextTable
from sesqui.io.values import RowError, first_true, shown
from sesqui.runtime.errors import InputError

_RULE = re.compile("-+")
_KONECT = re.compile(
    rb"(?:\xef\xbb\xbf)?%[ \t]*(sym|asym|bip)(?:[ \t]+[\w-]+)?[ \t]*(?:[\r\n]+|\Z)"
    rb"(?:%[ \t]*(\d{1,30})(?:[ \t]+(\d{1,30})[ \t]+(\d{1,30}))?[ \t]*(?:[\r\n]|\Z))?"
)
_SNAP_DIRECTION = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|[\r\n])# (Directed|Undirected) graph\b")
_SNAP_COUNTS = re.compile(rb"# Nodes: \d+ Edges: (\d{1,30})[ \t]*[\r\n]")
_GEPHI_DIRECTIONS = {"directed": True, "undirected": False}


def open_text(file: InputFile, expected: Expectation) -> TextTable:
    if file.ending == ".sif":
        return _interactions(file)
    layout = read_layout(file, expected)
    if layout.names and layout.rows and all(map(_RULE.fullmatch, layout.rows[0].fields)):
        raise error_at(file, layout.rows[0].start, "a rule of dashes stands under the header; remove that line")
    if _is_adjacency_matrix(layout):
        raise InputError(
            f"{file.path} looks like an adjacency matrix, with {layout.width} zeros and ones a row; save it as Matrix "
            "Market (scipy.io.mmwrite), or if each row is an edge, put a header above them"
        )
    folded = [name.casefold() for name in layout.names or []]
    if expected.needs_direction and "type" in folded and has_usual_names(folded):
        kinds = layout.sample(folded.index("type"))
        if kinds and kinds[0].casefold() in _GEPHI_DIRECTIONS:
            return _GephiTable(file, layout, expected, folded.index("type"))
    table = _PublishedList(file, layout, expected)
    if not table.width:  # No pass will read it.
        table.check_totals(Totals())
    return table


def _is_adjacency_matrix(layout: Layout) -> bool:
    """As edges it would be a graph of two vertices. Up to three columns are a usual list."""
    if layout.names or layout.width <= 3 or len(layout.rows) != min(layout.width, SAMPLE_ROWS):
        return False
    return all({"0", "1"}.issuperset(row.fields) for row in layout.rows)


def _interactions(file: InputFile) -> TextTable:
    """Cytoscape's `source relation target`. If any tab is there, spaces belong to the names."""
    data, start = read_head(file)
    separator = "\t" if b"\t" in data else SPACES
    rows = list(islice(split_rows(data, separator, start), SAMPLE_ROWS))
    table = TextTable(file, Layout(separator, ["source", "interaction", "target"], 3, start, rows))
    table.format, table.width_model = "Cytoscape SIF", "one form that is read, `source interaction target`,"
    return table


class _PublishedList(TextTable):
    """Its opening comments may give a direction and counts."""

    def __init__(self, file: InputFile, layout: Layout, expected: Expectation) -> None:
        super().__init__(file, layout, expected.names_columns)
        comments = file.read(0, min(layout.start, 4096))
        if konect := _KONECT.match(comments):
            self.format, self.directed = "KONECT edge list", konect[1] == b"asym"
            self.is_bipartite = konect[1] == b"bip"
            self.declared_rows = int(konect[2]) if konect[2] else None
            if konect[3]:
                self._declare_vertices(int(konect[3]), int(konect[4]))
            return
        if direction := _SNAP_DIRECTION.search(comments):
            self.format, self.directed = "SNAP edge list", direction[1] == b"Directed"
        if counts := _SNAP_COUNTS.search(comments):
            self.format, self.declared_rows = "SNAP edge list", int(counts[1])

    def _declare_vertices(self, left: int, right: int) -> None:
        """KONECT numbers its vertices from 1. A file that only borrows its header may not."""
        counts = {0: left, 1: right} if self.is_bipartite else dict.fromkeys((0, 1), max(left, right))
        ids = [(text, counts[end]) for end in counts if self.width > 1 for text in self.layout.sample(end)]
        if all(re.fullmatch("[1-9][0-9]{0,18}", text) and int(text) <= count for text, count in ids):
            self.declared_vertices = counts

    def check_totals(self, totals: Totals) -> None:
        """More rows than announced are no fault: some lists count an edge once and give it in both directions."""
        if totals.rows < (self.declared_rows or 0):
            raise InputError(
                f"{self.name} is cut short: its opening comment announces {self.declared_rows:,} edges, "
                f"but there are {totals.rows:,}; fetch the file again or, if it is a sample on purpose, "
                "delete the line with that count"
            )


class _GephiTable(TextTable):
    """Each row says whether it is directed. A graph has one direction, so all must agree."""

    def __init__(self, file: InputFile, layout: Layout, expected: Expectation, position: int) -> None:
        super().__init__(file, layout, expected.names_columns)
        self._position, self._kind = position, layout.sample(position)[0]
        self.format, self.directed = "Gephi CSV", _GEPHI_DIRECTIONS[self._kind.casefold()]

    def decode(self, block: Block, columns: Columns) -> list[pa.Array]:
        if self._position in columns.positions:
            return super().decode(block, columns)
        arrays = super().decode(block, columns._replace(ids=(*columns.ids, self._position)))
        del arrays[len(columns.ids)]
        return arrays

    def ids_from(self, texts: pa.Array, position: int, columns: Columns) -> pa.Array:
        if position != self._position:
            return super().ids_from(texts, position, columns)
        row = first_true(pc.not_equal(pc.ascii_lower(texts), string_scalar(self._kind.lower())))
        if row is not None:
            found = shown(texts[row].as_buffer().to_pybytes().decode(errors="replace"))
            cause = f"this edge's type is {found}, but the first one's is {self._kind!r}"
            raise RowError(row, f"{cause}; choose one direction for all with --directed or --undirected")
        return texts
