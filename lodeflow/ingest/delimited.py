"""CSV and its relatives, every cell as the text that was written."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lodeflow.ingest import limits
from lodeflow.ingest.grid import (
    Grid,
    Row,
    batch_of,
    batches_of,
    filled,
    header_names,
    header_place,
    matches,
    title_note,
)
from lodeflow.ingest.text import File

SEPARATORS = ",;\t|"
HEAD_LINES = 200
PIECE_LINES = 500


class Record(NamedTuple):
    cells: list[str]
    last_line: int


def read_delimited(file: File, encoding: str, wanted: Collection[str]) -> Grid:
    """Find the separator and the header, by which of them best give the `wanted` columns."""
    head = list(islice(file.lines(encoding), HEAD_LINES))
    readings = {separator: records(head, separator) for separator in SEPARATORS}
    separator = max(SEPARATORS, key=lambda separator: _fit(readings[separator], wanted))
    rows = [record.cells for record in readings[separator]]
    if not any(map(filled, rows)):
        raise file.error("it is empty.")
    place = header_place(rows, wanted)
    if not filled(rows[place]):
        raise file.error(f"there is no header in its first {limits.ROWS_ABOVE_HEADER} lines.")
    names = header_names(rows[place])
    body_rows = [row for row in rows[place + 1 :] if filled(row)]
    while not names[-1] and 2 * sum(filled(row[len(names) - 1 :]) > 0 for row in body_rows) <= len(
        body_rows
    ):
        names.pop()
    widths = Counter(map(len, body_rows))
    body = _Body(
        file=file,
        encoding=encoding,
        separator=separator,
        lines_above=readings[separator][place].last_line,
        width=len(names),
        usual_width=max([len(names), *(width for width, _ in widths.most_common(1))]),
    )
    return Grid(
        file,
        names,
        body.batches,
        notes=title_note(rows[:place]) + ["read as Windows-1252"] * (encoding == "windows-1252"),
        may_have_decimal_commas=separator == ";",
    )


def records(lines: list[str], separator: str) -> list[Record]:
    """As many records of `lines` as can be read with this separator."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    found = []
    with suppress(csv.Error):
        for cells in reader:
            found.append(Record(cells, reader.line_num))
    return found


def _fit(reading: list[Record], wanted: Collection[str]) -> tuple[int, int, int]:
    rows = [record.cells for record in reading]
    named = max((matches(row, wanted) for row in rows[: limits.ROWS_ABOVE_HEADER + 1]), default=0)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, alike = widths.most_common(1)[0] if widths else (0, 0)
    return named, alike, width


@dataclass(frozen=True)
class _Body:
    """The rows below the header. The cells that a short row lacks are null."""

    file: File
    encoding: str
    separator: str
    lines_above: int
    width: int
    usual_width: int  # more than `width` where rows end in a separator

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self.file.text(self.encoding) as text:
            for _ in range(self.lines_above):
                self.file.next_line(text)
            first_line = self.lines_above + 1
            while block := self.file.next_block(text):
                if (batch := self._regular_rows(block, first_line)) is not None:
                    first_line += len(batch)
                else:
                    lines = io.StringIO(block).readlines()
                    batch = pa.concat_batches(list(self._piecemeal(lines, first_line, text)))
                    first_line += len(lines)
                yield batch

    def _piecemeal(
        self, lines: list[str], first_line: int, rest: IO[str]
    ) -> Iterator[pa.RecordBatch]:
        """A block with irregular rows, of which only the pieces around those are read slowly.

        `lines` grows from `rest` while a quoted cell runs on.
        """

        def lines_from(place: int) -> Iterator[str]:
            while True:
                if place == len(lines):
                    if not (line := self.file.next_line(rest)):
                        return
                    lines.append(line)
                yield lines[place]
                place += 1

        place = 0
        while place < len(lines):
            stop = min(place + PIECE_LINES, len(lines))
            if (
                batch := self._regular_rows("".join(lines[place:stop]), first_line + place)
            ) is not None:
                yield batch
                place = stop
                continue
            rows = []
            while place < stop:
                cells, used, problem = self._record(lines[place], lines_from(place))
                rows.append((first_line + place, *self._fitted(cells, problem)))
                place += used
            yield from batches_of(rows, self.width)

    def _regular_rows(self, block: str, first_line: int) -> pa.RecordBatch | None:
        """The block by Arrow's fast reader, provided that each line is one whole row."""
        names = [str(place) for place in range(self.usual_width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(block.encode()),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 25),
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        if '"' in block and (
            len(table) != block.count("\n")
            or "\n" in table[-1][-1].as_py()
            # Arrow takes a quotation mark after a space for part of the text.
            or any(pc.any(pc.starts_with(column, ' "')).as_py() for column in table.columns)
        ):
            return None
        if any(pc.max(surplus).as_py() for surplus in table.columns[self.width :]):
            return None
        cells = [column.chunk(0) for column in table.combine_chunks().columns[: self.width]]
        return batch_of(first_line, cells)

    def _fitted(self, cells: list[str], problem: str | None) -> tuple[str | None, Row]:
        """A record as a row of the header's width, and its problem."""
        if not problem and filled(cells[self.width :]):
            problem = f"it has {len(cells)} fields, and the header has {self.width}"
        if len(cells) > self.width and problem:  # so that the reject shows the whole row
            cells[self.width - 1] = self.separator.join(cells[self.width - 1 :])
        return problem, [*cells[: self.width], *[None] * (self.width - len(cells))]

    def _record(self, line: str, lines: Iterator[str]) -> tuple[list[str], int, str | None]:
        """The cells of the record that starts with `line`, its number of lines, and any problem."""
        if '"' not in line:
            return line.removesuffix("\n").split(self.separator), 1, None
        for cells, _ in records([line.removesuffix("\n") + "\n"], self.separator):
            if not cells[-1].endswith("\n"):
                return cells, 1, None
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            whole = next(reader)
            if self.width <= len(whole) <= self.usual_width:
                return whole, reader.line_num, None
        # A stray quotation mark costs its own line, and does not swallow the next ones.
        return line.removesuffix("\n").split(self.separator), 1, "a quotation mark is not closed"
