"""What every reader gives: named columns of cells, each row with its line in the file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa

from lodeflow.errors import suggest
from lodeflow.ingest import limits
from lodeflow.ingest.text import File

BATCH_ROWS = 65_536
# Made from bytes, since Arrow imports pandas, for a third of a second, to convert a Python value.
BLANK = pa.Array.from_buffers(pa.string(), 1, [None, *map(pa.py_buffer, (bytes(8), b""))])[0]
Row = Sequence[str | None]


@dataclass
class Grid:
    """`batches()` yields the columns `line`, `problem` (why a row is malformed), c0, c1, ..."""

    file: File
    names: list[str]
    batches: Callable[[], Iterator[pa.RecordBatch]]
    types: list[pa.DataType] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Semicolons are how spreadsheets save where the comma is the decimal mark.
    may_have_decimal_commas: bool = False
    has_number_cells: bool = False  # which come as text with a decimal point
    is_sparse: bool = False  # a column that the file lacks is all zeros
    lists: Collection[str] = ()  # the columns that hold several values

    def __post_init__(self) -> None:
        if len(self.names) > limits.COLUMNS:
            raise self.file.error(f"it has more than the limit of {limits.COLUMNS:,} columns.")
        self.types = self.types or [pa.string()] * len(self.names)

    @property
    def schema(self) -> pa.Schema:
        return schema_of(self.types)

    def place(self, name: str) -> int:
        """Where the column stands. Letter case, spaces and punctuation do not count."""
        places = [place for place, have in enumerate(self.names) if have == name]
        places = places or [p for p, have in enumerate(self.names) if key(have) == key(name)]
        if len(places) > 1:
            raise self.file.error(f'{len(places)} columns are called "{name}". Rename all but one.')
        if not places:
            hint = suggest(name, filter(None, self.names))
            raise self.file.error(f'there is no column "{name}". {hint}')
        if self.names[places[0]] in self.lists:
            raise self.file.error(f'"{name}" holds lists. Save the file with one row per item.')
        return places[0]


def key(name: str) -> str:
    """A column's name without what differs from export to export."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", folded) or folded.strip()


def schema_of(types: Iterable[pa.DataType]) -> pa.Schema:
    cells = [(f"c{place}", kind) for place, kind in enumerate(types)]
    return pa.schema([("line", pa.int64()), ("problem", pa.string()), *cells])


def batch_of(lines: "pa.Array | int", cells: Sequence[pa.Array]) -> pa.RecordBatch:
    """Well-formed rows. `lines` has the line of each, or is that of the first."""
    rows = len(cells[0])
    numbers = pa.arange(lines, lines + rows) if isinstance(lines, int) else lines
    columns = [numbers, pa.nulls(rows, pa.string()), *cells]
    return pa.record_batch(columns, schema=schema_of(column.type for column in cells))


def batches_of(rows: Iterable[tuple[int, str | None, Row]], width: int) -> Iterator[pa.RecordBatch]:
    """Rows (line, problem, cells) of `width` text cells."""
    schema, remaining = schema_of([pa.string()] * width), iter(rows)
    while batch := list(islice(remaining, max(1, 8 * BATCH_ROWS // max(width, 8)))):
        lines, problems, cells = zip(*batch, strict=True)
        yield pa.record_batch([lines, problems, *zip(*cells, strict=True)], schema=schema)


def filled(row: Row) -> int:
    """The number of cells that are not blank."""
    return sum(1 for cell in row if cell and cell.strip())


def matches(row: Row, wanted: Collection[str]) -> int:
    """How many of the wanted columns a row would name, were it the header."""
    return len({key(name) for name in wanted} & {key(cell) for cell in row if cell})


def header_place(rows: Sequence[Row], wanted: Collection[str]) -> int:
    """The first row that best names the wanted columns or, failing that, is as full as most."""
    candidates = rows[: limits.ROWS_ABOVE_HEADER + 1]
    scores = [matches(row, wanted) for row in candidates]
    if max(scores, default=0) > min(1, len(wanted) - 1) and wanted:
        return scores.index(max(scores))
    usual = Counter(filled(row) for row in rows if filled(row) > 1).most_common(1)
    width = usual[0][0] if usual else 1
    for place, row in enumerate(candidates):
        # One column may go unnamed, as an index does that pandas or R wrote.
        may_lack = width > 3 or (width > 2 and not filled(row[:1]))
        if filled(row) >= width - may_lack:
            return place
    return 0


def header_names(row: Row) -> list[str]:
    return [" ".join((cell or "").split()) for cell in row]


def title_note(rows_above: Iterable[Row]) -> list[str]:
    titles = sum(1 for row in rows_above if filled(row))
    return [f"lines above the header skipped: {titles}"] if titles else []
