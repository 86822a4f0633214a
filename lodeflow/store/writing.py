"""A query's rows as CSV, JSON, Parquet or a workbook."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from lodeflow.store.database import FOREIGN_TO_POLARS, Database, identifier, literal
from lodeflow.store.rows import Rows, converted, is_nested, names

if TYPE_CHECKING:
    import polars as pl

# What a spreadsheet would run as a formula. A signed number is harmless, and stays as it is.
FORMULA, NUMBER = r"^\s*[-=+@]", r"\s*[-+]([0-9]+[.,]?[0-9]*([eE][-+]?[0-9]+)?)?"


def write_file(rows: Rows, format: str, path: Path) -> None:
    """`format` is csv, json, parquet or xlsx."""
    WRITERS[format](rows, path)


def frame_as_bytes(frame: "pl.DataFrame", format: str) -> bytes:
    """The content of a file for a download."""
    with rows_of(frame) as rows, TemporaryDirectory() as folder:
        write_file(rows, format, path := Path(folder, "table"))
        return path.read_bytes()


@contextmanager
def rows_of(frame: "pl.DataFrame") -> Iterator[Rows]:
    with Database() as database:
        database.register("frame", frame)
        with database.relation("FROM frame") as rows:
            assert rows is not None
            yield rows


def write_exact_csv(rows: Rows, path: Path) -> None:
    """For a program to read. A cell cannot hold a list, so it holds the list's JSON."""
    _flat(rows).write_csv(str(path), header=True)


def _write_csv(rows: Rows, path: Path) -> None:
    """For a spreadsheet too: an apostrophe goes before any text that it would run."""

    def inert(value: str, kind: str) -> str:
        text = f"{value}::VARCHAR"
        runs = (
            f"regexp_matches({text}, {literal(FORMULA)}) "
            f"AND NOT regexp_full_match({text}, {literal(NUMBER)})"
        )
        is_text = kind.startswith(("VARCHAR", "ENUM", "JSON"))
        return f"if({runs}, '''' || {text}, {text})" if is_text else value

    header = [
        f"'{name}" if re.match(FORMULA, name) and not re.fullmatch(NUMBER, name) else name
        for name in names(rows)
    ]
    write_exact_csv(converted(_flat(rows), inert, header), path)


def _write_json(rows: Rows, path: Path) -> None:
    fields = ", ".join(f"{identifier(name)} := #{n}" for n, name in enumerate(names(rows), 1))
    with TemporaryDirectory() as folder, path.open("w", encoding="utf-8") as file:
        records, lines = rows.project(f"to_json(struct_pack({fields}))"), Path(folder, "lines")
        records.write_csv(str(lines), header=False, quotechar="", escapechar="")
        with lines.open(encoding="utf-8") as texts:
            file.write("[")
            for number, text in enumerate(texts):
                file.write(",\n" * bool(number) + _valid_json(text.rstrip("\n")))
            file.write("]\n")


def _valid_json(text: str) -> str:
    """JSON has no NaN or infinity, so they become null."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    record = json.loads(text, parse_constant=lambda _: None)
    return json.dumps(record, ensure_ascii=False, separators=(",", ":"))


def _write_parquet(rows: Rows, path: Path) -> None:
    def portable(value: str, kind: str) -> str:
        if kind == "HUGEINT":  # a sum of integers, which DuckDB would store as a float
            return f"{value}::DECIMAL(38, 0)"
        return f"{value}::VARCHAR" if FOREIGN_TO_POLARS.search(kind) else value

    converted(rows, portable).write_parquet(str(path))


def _write_workbook(rows: Rows, path: Path) -> None:
    from lodeflow.store.sheets import Sheets

    with Sheets(path) as sheets:
        sheets.add("Sheet", rows)


def _flat(rows: Rows) -> Rows:
    return converted(rows, lambda value, kind: f"to_json({value})" if is_nested(kind) else value)


WRITERS: dict[str, Callable[[Rows, Path], None]] = {
    "csv": _write_csv,
    "json": _write_json,
    "parquet": _write_parquet,
    "xlsx": _write_workbook,
}
