"""Excel workbooks."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import IO

import fastexcel
import pyarrow as pa
import pyarrow.compute as pc

from lodeflow.errors import suggest
from lodeflow.ingest import limits
from lodeflow.ingest.grid import (
    BATCH_ROWS,
    BLANK,
    Grid,
    Row,
    batch_of,
    header_names,
    header_place,
    matches,
    title_note,
)
from lodeflow.ingest.text import BLOCK_BYTES, File

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
HEAD_ROWS = 200
# A date cell comes with midnight, and a time cell with Excel's day zero.
PADDING = r"^1899-12-3[01] (\d\d:\d\d:\d\d)$|^(\d{4}-\d\d-\d\d) 00:00:00$"


def read_workbook(file: File, sheet: str | None, wanted: Collection[str]) -> Grid:
    """The one sheet that has the `wanted` columns."""
    sheets = _sheets(file, sheet, *file.stamp())
    heads = {name: _head(table) for name, table in sheets.items() if len(table)}
    if not heads:
        raise file.error("it is empty.")
    places = {name: header_place(head, wanted) for name, head in heads.items()}
    scores = {name: matches(heads[name][place], wanted) for name, place in places.items()}
    if wanted:
        name = max(scores, key=lambda name: scores[name])
    else:
        name = max(heads, key=lambda name: len(sheets[name]))
        wanted = [cell for cell in heads[name][places[name]] if cell]
    alike = [
        other
        for other in heads
        if matches(heads[other][places[other]], wanted) == matches(list(wanted), wanted)
    ]
    if len(alike) > 1:
        raise file.error(
            f"the sheets {', '.join(alike)} all have the columns. Choose one with `sheet`."
        )
    table, place = sheets[name], places[name]

    def batches() -> Iterator[pa.RecordBatch]:
        for start in range(place + 1, len(table), BATCH_ROWS):
            rows = table.slice(start, BATCH_ROWS)
            cells = [
                pc.replace_substring_regex(c, PADDING, r"\1\2").fill_null(BLANK)
                for c in rows.columns
            ]
            yield batch_of(start + 1, cells)

    return Grid(
        file,
        header_names(heads[name][place]),
        batches,
        notes=title_note(heads[name][:place]),
        has_number_cells=True,
    )


def _head(table: pa.RecordBatch) -> list[Row]:
    return list(zip(*(column[:HEAD_ROWS].to_pylist() for column in table.columns), strict=True))


@lru_cache(maxsize=1)  # a workbook is read whole even for its header, and checked before each load
def _sheets(file: File, only: str | None, *_stamp: int) -> dict[str, pa.RecordBatch]:
    content = file.start(limits.WORKBOOK_BYTES + 1)
    try:
        _refuse_oversize(file, content)
        workbook = fastexcel.read_excel(content)
        if only and only not in workbook.sheet_names:
            raise file.error(f'there is no sheet "{only}". {suggest(only, workbook.sheet_names)}')
        return {
            name: workbook.load_sheet(
                name, header_row=None, skip_rows=0, dtypes="string"
            ).to_arrow()
            for name in ([only] if only else workbook.sheet_names)
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError, RuntimeError):
        raise file.error("it is not an Excel workbook, or it is damaged or encrypted.") from None


def _refuse_oversize(file: File, content: bytes) -> None:
    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(ZIP) else None
    members = archive.infolist() if archive else []
    if max(len(content), sum(member.file_size for member in members)) > limits.WORKBOOK_BYTES:
        raise file.error(
            f"it unpacks to more than the limit of {limits.WORKBOOK_BYTES:,} bytes. Save it as CSV."
        )
    for member in members:
        if archive and "worksheets/" in member.filename:
            with archive.open(member) as sheet:
                if _extent(sheet) > limits.DENSE_CELLS:
                    raise file.error(
                        f"a sheet spans more than the limit of {limits.DENSE_CELLS:,} cells. "
                        "Delete any stray cells far from the table, or save it as CSV."
                    )


def _extent(sheet: IO[bytes]) -> int:
    """Rows times columns, up to the furthest value: all of that is held in memory."""
    rows = columns = 0
    while block := sheet.read(BLOCK_BYTES):
        cells = re.findall(rb' r="([A-Z]{1,3})(\d+)"[^>/]*>', block)
        for letters in {letters for letters, _ in cells}:
            columns = max(columns, sum(26**n * (c - 64) for n, c in enumerate(letters[::-1])))
        rows = max(rows, int(cells[-1][1])) if cells else rows
    return rows * columns
