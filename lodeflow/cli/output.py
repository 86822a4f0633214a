"""Tables as a terminal table, CSV, JSON, Parquet or a workbook."""

import os
import shutil
import stat
import sys
from collections.abc import Collection
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from lodeflow.cli.console import out, tell
from lodeflow.cli.tables import print_rows
from lodeflow.errors import ConfigError
from lodeflow.wording import counted

if TYPE_CHECKING:
    import polars as pl

    from lodeflow.store.rows import Rows

ROWS_SHOWN = 40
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
        if path:
            check_folder_of(path)
        if path and source and _is_among(path, source):
            raise ConfigError(f"{path} is the input. Write to another file.")
        self._format = format or implied or "table"

    @property
    def is_for_reading(self) -> bool:
        """Whether the table goes to stdout for a person to read."""
        return self._format == "table" and not self._path

    def write(self, table: "pl.DataFrame") -> None:
        if self.is_for_reading:
            print_table(table.select(self._columns_shown(table.columns)), out, ROWS_SHOWN)
        elif table.width:
            from lodeflow.store.writing import rows_of

            with rows_of(table) as rows:
                self.write_rows(rows, len(table))

    def write_rows(self, rows: "Rows", count: int | None = None) -> None:
        """Write a query's result without holding it in memory, or loading Polars."""
        from lodeflow.store import writing

        if self.is_for_reading:
            _print_query(rows, out, ROWS_SHOWN)
            return
        # A query that fails leaves an earlier file as it was.
        with TemporaryDirectory() as folder:
            draft = Path(folder, "table")
            if self._format == "table":
                with draft.open("w", encoding="utf-8") as text:
                    _print_query(rows, Console(file=text, force_terminal=False), sys.maxsize // 4)
            elif self._format == "csv" and not (self._path or _stdout_is_a_file()):
                writing.write_exact_csv(rows, draft)
            else:
                writing.write_file(rows, self._format, draft)
            target = self._path.open("wb") if self._path else nullcontext(sys.stdout.buffer)
            with draft.open("rb") as content, target as file:
                shutil.copyfileobj(content, file)
                file.flush()
        if self._path:
            tell(f"Wrote {'' if count is None else counted(count, 'row') + ' to '}{self._path}.")

    def _columns_shown(self, names: list[str]) -> list[str]:
        """A list gives way to the same in labels."""
        if not self._shown:
            return names
        return [f"{n}_text" if f"{n}_text" in names else n for n in names if n in self._shown]


def _stdout_is_a_file() -> bool:
    """As after `> out.csv`. A spreadsheet may open a file, while a pipe leads to a program."""
    try:
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    except OSError:  # a stream in memory
        return False


def check_folder_of(path: Path) -> None:
    if not path.parent.is_dir():
        raise ConfigError(f"There is no folder {path.parent} to write {path.name} in.")


def _is_among(path: Path, source: str) -> bool:
    from lodeflow.ingest.inbox import find_files

    return path.exists() and any(
        path.samefile(file.path) for file in find_files(Path.cwd(), source)
    )


def print_table(table: "pl.DataFrame", console: Console, most_rows: int) -> None:
    if table.width:
        is_number = {name: kind.is_numeric() for name, kind in table.schema.items()}
        print_rows(console, is_number, table.head(most_rows).rows())
        _tell_of_the_rest(len(table), most_rows)


def _print_query(rows: "Rows", console: Console, most_rows: int) -> None:
    from lodeflow.store.rows import converted, is_number, kinds, names

    def printable(value: str, kind: str) -> str:
        element = kind.replace("[]", "")
        is_plain = is_number(element) or element == "VARCHAR"
        return value if is_plain else f"{value}::VARCHAR"

    head = converted(rows, printable).limit(most_rows + 1).fetchall()
    numbers = dict(zip(names(rows), map(is_number, kinds(rows)), strict=True))
    print_rows(console, numbers, head[:most_rows])
    if not head:
        tell("No rows.", "dim")
    elif len(head) > most_rows:
        _tell_of_the_rest(len(rows), most_rows)


def _tell_of_the_rest(count: int, shown: int) -> None:
    if count > shown:
        tell(f"The first {shown} of {count:,} rows. --format csv prints them all.", "dim")
