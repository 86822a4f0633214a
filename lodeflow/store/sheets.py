"""Excel workbooks, in which text stays text and no row or digit is lost."""

import math
from datetime import date, datetime
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from xlsxwriter import Workbook

from lodeflow import progress
from lodeflow.errors import ConfigError
from lodeflow.store.rows import Rows, converted, is_nested, is_number, names

SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS, NAME_CHARACTERS = 1_048_575, 16_384, 32_767, 31
EXACT_BELOW = 10**15  # Excel keeps 15 digits
FIRST_YEAR = 1901  # Excel has no earlier days, or has them wrong
ROWS_MEASURED, NARROWEST, WIDEST = 200, 10, 50
ROWS_REPORTED = 10_000


class Sheets:
    """A workbook that is being written."""

    def __init__(self, path: Path) -> None:
        self._scratch = TemporaryDirectory()
        options = {"constant_memory": True, "tmpdir": self._scratch.name, "use_zip64": True}
        self._book = Workbook(path, options)
        self._bold = self._book.add_format({"bold": True})
        self._formats = {
            date: self._book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime: self._book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._scratch:
            self._book.close()

    def add(self, name: str, rows: Rows) -> list[str]:
        """Write a table, which continues on further sheets if it must. Returns their names."""
        header = names(rows)
        if len(header) > SHEET_COLUMNS:
            raise ConfigError(f"A sheet holds {SHEET_COLUMNS:,} columns. Write .csv or .parquet.")
        remaining = converted(rows, _for_a_cell).iter_rows()
        head = list(islice(remaining, ROWS_MEASURED))
        sheets = [self._new_sheet(name, header, head)]
        for number, row in enumerate(chain(head, remaining)):
            if number and not number % SHEET_ROWS:
                sheets.append(self._new_sheet(name, header, head))
            if not number % ROWS_REPORTED:
                progress.report(f"{name}, row {number + 1:,}")
            for column, value in enumerate(row):
                if value is not None:
                    self._write(sheets[-1], number % SHEET_ROWS + 1, column, value)
        return [sheet.name for sheet in sheets]

    def _new_sheet(self, name: str, header: list[str], head: list[tuple[Any, ...]]) -> Any:
        taken = {sheet.name.lower() for sheet in self._book.worksheets()}
        title, number = name[:NAME_CHARACTERS], 1
        while title.lower() in taken:
            ending = f" ({(number := number + 1)})"
            title = name[: NAME_CHARACTERS - len(ending)] + ending
        sheet = self._book.add_worksheet(title)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, SHEET_ROWS, len(header) - 1)
        for column, text in enumerate(header):
            widths = [len(str(row[column])) for row in head if not isinstance(row[column], float)]
            sheet.set_column(column, column, min(max(NARROWEST, len(text), *widths), WIDEST) + 3)
            _write_text(sheet, 0, column, text, self._bold)
        return sheet

    def _write(self, sheet: Any, row: int, column: int, value: Any) -> None:
        if isinstance(value, str):
            _write_text(sheet, row, column, value)
        elif isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, date):
            if value.year >= FIRST_YEAR:
                sheet.write_datetime(row, column, value, self._formats[type(value)])
            else:
                _write_text(sheet, row, column, str(value))
        elif math.isfinite(value) if isinstance(value, float) else abs(value) < EXACT_BELOW:
            sheet.write_number(row, column, value)
        else:
            _write_text(sheet, row, column, str(value))


def _write_text(sheet: Any, row: int, column: int, text: str, *format: object) -> None:
    if len(text) > CELL_CHARACTERS:
        raise ConfigError(
            f"A cell holds {CELL_CHARACTERS:,} characters, and row {row:,}, column {column + 1} of "
            f"{sheet.name} has {len(text):,}. Write .csv or .parquet."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # The library would take this for Excel's own markup, unless it comes in pieces.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *format)
    else:
        sheet.write_string(row, column, text, *format)


def _for_a_cell(value: str, kind: str) -> str:
    if is_number(kind) or kind in ("BOOLEAN", "DATE"):
        return value
    if is_nested(kind):
        return f"to_json({value})"
    return f"{value}::{'TIMESTAMP' if kind.startswith('TIMESTAMP') else 'VARCHAR'}"
