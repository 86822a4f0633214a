"""Tables as a terminal table, CSV, JSON, Parquet or a workbook."""

import io
import sys
from collections.abc import Collection
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table

from lodeflow.cli.console import out, plain, tell
from lodeflow.errors import ConfigError

if TYPE_CHECKING:
    import polars as pl

ROWS_SHOWN = 40
UNLIMITED_WIDTH = 10_000
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
FORMAT_OF_SUFFIX = {
    ".csv": "csv",
    ".json": "json",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".txt": "table",
}


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format | None, typer.Option("--format", help="How to print the table.")]
OutputOption = Annotated[
    Path | None,
    typer.Option("-o", "--output", help="Write to a .csv, .json, .parquet or .xlsx file."),
]


class Destination:
    """Where a table goes. It is checked before the work that makes the table."""

    def __init__(
        self,
        format: Format | None,
        path: Path | None,
        shown: Collection[str] = (),
        *,
        source: str | None = None,
    ) -> None:
        """`shown` limits the columns on a terminal. The files of `source` are never overwritten."""
        self._path, self._shown = path, shown
        implied = FORMAT_OF_SUFFIX.get(path.suffix.lower()) if path else None
        if path and not (implied or format):
            raise ConfigError(
                f"{path}: end the name in {', '.join(FORMAT_OF_SUFFIX)}, or give --format."
            )
        if implied not in (None, "table") and format and implied != format:
            raise ConfigError(f"{path} and --format {format} disagree. Give one of them.")
        if path and not path.parent.is_dir():
            raise ConfigError(f"There is no folder {path.parent} to write {path.name} in.")
        if path and source and _is_among(path, source):
            raise ConfigError(f"{path} is the input. Write to another file.")
        self._format = format or implied or "table"

    def write(self, table: "pl.DataFrame") -> None:
        if self._format == "table" and not self._path:
            print_table(
                table.select(c for c in table if not self._shown or c.name in self._shown),
                out,
                ROWS_SHOWN,
            )
            return
        content = io.BytesIO()
        match self._format:
            case "csv":
                _flat(table).write_csv(content)
            case "json":
                _with_plain_numbers(table).write_json(content)
                content.write(b"\n")
            case "parquet":
                table.write_parquet(content)
            case "xlsx":
                _write_workbook(_flat(table), content)
            case _:
                print_table(table, Console(file=(text := io.StringIO())), len(table))
                content.write(text.getvalue().encode())
        if self._path:
            self._path.write_bytes(content.getbuffer())
            tell(f"Wrote {len(table):,} rows to {self._path}.")
        else:
            sys.stdout.buffer.write(content.getbuffer())
            sys.stdout.buffer.flush()


def _is_among(path: Path, source: str) -> bool:
    from lodeflow.ingest.inbox import find_files

    return path.exists() and any(
        path.samefile(file.path) for file in find_files(Path.cwd(), source)
    )


def _with_plain_numbers(table: "pl.DataFrame") -> "pl.DataFrame":
    """Polars would write a decimal, which is what a sum of integers is too, as a JSON string."""
    import polars as pl

    return table.cast(
        {
            name: pl.Float64 if kind.scale else pl.Int128
            for name, kind in table.schema.items()
            if isinstance(kind, pl.Decimal)
        }
    ).with_columns(pl.selectors.binary().bin.encode("hex"))


def _flat(table: "pl.DataFrame") -> "pl.DataFrame":
    """A cell cannot hold a list, so it holds the list's JSON."""
    import polars as pl

    def as_json(column: pl.Series) -> pl.Series:
        wrapped = column.to_frame("v").to_struct().struct.json_encode()
        return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").alias(column.name)

    nested = [as_json(column) for column in table if column.dtype.is_nested()]
    return table.with_columns(*nested, pl.selectors.binary().bin.encode("hex"))


def _write_workbook(table: "pl.DataFrame", content: io.BytesIO) -> None:
    import polars as pl
    from xlsxwriter import Workbook

    longest = max(
        (c.str.len_chars().fill_null(0).max() or 0 for c in table if c.dtype == pl.String),
        default=0,
    )
    if len(table) > SHEET_ROWS or table.width > SHEET_COLUMNS or longest > CELL_CHARACTERS:  # type: ignore[operator]
        raise ConfigError(
            f"A sheet holds {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} columns and {CELL_CHARACTERS:,} "
            "characters a cell, and this table is larger. Write .csv or .parquet."
        )
    options = {"nan_inf_to_errors": True, "remove_timezone": True, "in_memory": True}
    with Workbook(content, options) as workbook:
        sheet = workbook.add_worksheet()
        # Left to itself the library turns some texts into formulas and links.
        sheet.add_write_handler(str, lambda sheet, *arguments: sheet.write_string(*arguments))
        table.write_excel(workbook, sheet, dtype_formats={pl.Float64: "General"}, autofit=True)


def print_table(table: "pl.DataFrame", console: Console, most_rows: int) -> None:
    if not table.width:
        return
    shown = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in table.schema.items():
        shown.add_column(
            plain(name), justify="right" if kind.is_numeric() else "left", overflow="fold"
        )
    for row in table.head(most_rows).iter_rows():
        shown.add_row(*(plain(_cell(value)) for value in row))
    if not console.is_terminal:
        console = Console(file=console.file, width=UNLIMITED_WIDTH)
    console.print(shown)
    if len(table) > most_rows:
        tell(
            f"The first {most_rows} of {len(table):,} rows. --format csv prints them all.",
            "dim",
        )


def _cell(value: object) -> str:
    if isinstance(value, list):
        return (" → " if value and isinstance(value[0], list) else ", ").join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1 else f"{value:.4f}".rstrip("0").rstrip(".")
    if isinstance(value, Decimal):
        return f"{value.normalize():f}"
    return "" if value is None else str(value)
