"""Loading exports of many kinds, each beside a bare read of the same files into Parquet."""

import gzip
import json
import os
import shutil
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb
import numpy as np
import polars as pl

from benchmarks.purchases import COLUMNS, Chain
from lodeflow.project import Project
from lodeflow.run import start_run
from lodeflow.work import perform

LINES, SHEET_LINES, SMALL_LINES = 1_000_000, 100_000, 1_000
TABLE_ROWS, TABLE_COLUMNS = 20_000, 200
ROUNDS = 2
SALES = {"kind": "transactions", "columns": COLUMNS}


class Export(NamedTuple):
    write: Callable[[Path], object]  # into a folder
    bare: Callable[[Path, Path], object]  # from that folder to a Parquet file
    source: dict[str, Any] = SALES


@cache
def sales() -> pl.DataFrame:
    return pl.concat(Chain(LINES, seed=7).weeks()).with_columns(pl.col("time").str.to_datetime())


def csv(rows: pl.DataFrame, file: Any, spelling: str = "%F %T", **options: Any) -> None:
    rows.write_csv(file, datetime_format=spelling, **options)


def write_daily(inbox: Path) -> None:
    for (day,), rows in sales().group_by(pl.col("time").dt.date()):
        csv(rows, inbox / f"{day}.csv")


def write_packed(inbox: Path) -> None:
    text = sales().write_csv(datetime_format="%F %T")
    (inbox / "a.csv.gz").write_bytes(gzip.compress(text.encode(), 1))


def write_long_ids(inbox: Path) -> None:
    ids = pl.col("basket", "customer", "item").cast(pl.String)
    csv(sales().with_columns(ids.str.zfill(22) + "-7f3a9c1e-4b2d"), inbox / "a.csv")


def write_baskets(inbox: Path) -> None:
    baskets = sales().group_by("basket", maintain_order=True).agg(pl.col("item").str.join(","))
    (inbox / "a.csv").write_text("\n".join(baskets["item"]))


def write_table(inbox: Path) -> None:
    random = np.random.default_rng(0)
    makers = (
        lambda: random.normal(size=TABLE_ROWS).round(4),
        lambda: random.integers(100, size=TABLE_ROWS),
        lambda: random.lognormal(size=TABLE_ROWS).round(2),
        lambda: random.choice(["yes", "no", "unknown"], TABLE_ROWS),
    )
    columns = {f"v{place}": makers[place % len(makers)]() for place in range(TABLE_COLUMNS)}
    pl.DataFrame(columns).write_csv(inbox / "a.csv")


def by_duckdb(query: str) -> Callable[[Path, Path], object]:
    def copy(inbox: Path, path: Path) -> None:
        with duckdb.connect() as connection:
            rows = query.format(f"'{inbox}/*'")
            connection.execute(f"SET enable_progress_bar = false; COPY ({rows}) TO '{path}'")

    return copy


BARE_CSV = by_duckdb("FROM read_csv({})")
EXPORTS = {
    "CSV": Export(lambda inbox: csv(sales(), inbox / "a.csv"), BARE_CSV),
    "CSV of 1,000 lines": Export(
        lambda inbox: csv(sales().head(SMALL_LINES), inbox / "a.csv"), BARE_CSV
    ),
    "364 daily files": Export(write_daily, BARE_CSV),
    "day-first dates": Export(
        lambda inbox: csv(sales(), inbox / "a.csv", "%d/%m/%Y %H:%M:%S"),
        by_duckdb("FROM read_csv({}, timestampformat = '%d/%m/%Y %H:%M:%S')"),
    ),
    "semicolons, decimal commas": Export(
        lambda inbox: csv(sales(), inbox / "a.csv", separator=";", decimal_comma=True),
        by_duckdb("FROM read_csv({}, decimal_separator = ',')"),
    ),
    "all quoted": Export(
        lambda inbox: csv(sales(), inbox / "a.csv", quote_style="always"), BARE_CSV
    ),
    "ids of 36 characters": Export(write_long_ids, BARE_CSV),
    "gzip": Export(write_packed, BARE_CSV),
    "Parquet": Export(
        lambda inbox: sales().write_parquet(inbox / "a.parquet"), by_duckdb("FROM read_parquet({})")
    ),
    "JSON Lines": Export(
        lambda inbox: sales().write_ndjson(inbox / "a.jsonl"), by_duckdb("FROM read_ndjson({})")
    ),
    "Excel, 100,000 lines": Export(
        lambda inbox: sales().head(SHEET_LINES).write_excel(inbox / "a.xlsx"),
        lambda inbox, path: pl.read_excel(inbox / "a.xlsx").write_parquet(path),
    ),
    "a basket a line": Export(
        write_baskets,
        by_duckdb(
            "SELECT row_number() OVER (), unnest(string_split(column0, ',')) "
            "FROM read_csv({}, sep = '|', header = false)"
        ),
        {"kind": "baskets"},
    ),
    "table of 20,000 x 200": Export(write_table, BARE_CSV, {"kind": "table"}),
}


def load(folder: Path) -> None:
    """The checks and the load of a project's one source."""
    with start_run(Project(folder)) as run:
        (order,) = run.ready()
        perform(order)


def timed(work: Callable[..., object], *arguments: Path) -> tuple[float, float]:
    began, used = time.perf_counter(), time.process_time()
    work(*arguments)
    return time.perf_counter() - began, time.process_time() - used


def make_project(folder: Path, export: Export) -> None:
    (inbox := folder / "inbox").mkdir()
    export.write(inbox)
    for file in inbox.iterdir():
        os.utime(file, (0, 0))  # or the load would wait to see whether it is finished
    source = export.source | {"path": "inbox"}
    (folder / "lodeflow.yaml").write_text(json.dumps({"sources": {"rows": source}}))


def run_suite(*names: str, rounds: int = ROUNDS) -> None:
    """The best of a few rounds in one process, so that imports count for neither side."""
    print(
        "\n| export | bare read, s | load, s | of the bare read | load, CPU s |\n"
        + "|---" * 5
        + "|"
    )
    for name in names or EXPORTS:
        export, bares, loads = EXPORTS[name], [], []
        with TemporaryDirectory() as temporary:
            make_project(folder := Path(temporary), export)
            for _ in range(rounds):
                shutil.rmtree(folder / "data", ignore_errors=True)
                bares.append(timed(export.bare, folder / "inbox", folder / "bare.parquet"))
                loads.append(timed(load, folder))
        (bare, _), (ours, cpu) = min(bares), min(loads)
        print(f"| {name} | {bare:.2f} | {ours:.2f} | {ours / bare:.1f}x | {cpu:.2f} |", flush=True)


SUITES = {"exports": run_suite}
