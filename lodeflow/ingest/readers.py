"""The one way in for every file: its first bytes, and the source's kind, choose the reader."""

from collections.abc import Collection
from itertools import islice
from typing import Literal

from lodeflow.config.sources import Reading, Source
from lodeflow.ingest import item_lists, libsvm, parquet, workbook
from lodeflow.ingest.delimited import read_delimited
from lodeflow.ingest.grid import Grid
from lodeflow.ingest.json_lines import read_json_lines
from lodeflow.ingest.text import File

Roles = dict[str, tuple[str, ...]]
OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"SQLite format 3": "a database; name it with `database` and `table`",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"<?xml": "XML",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
}


def container(file: File) -> Literal["parquet", "workbook", "text"]:
    start = file.start(16)
    for magic, what in OTHER_FORMATS.items():
        if start.lower().startswith(magic.lower()):
            raise file.error(f"it is {what}. Lodeflow reads CSV, Parquet, JSON Lines and Excel.")
    if start.startswith(parquet.MAGIC):
        return "parquet"
    return "workbook" if start.startswith((workbook.ZIP, workbook.OLE)) else "text"


def read_table(file: File, reading: Reading, wanted: Collection[str] = ()) -> Grid:
    """A file with named columns. The names that are `wanted` help to find its header."""
    match container(file):
        case "parquet":
            return parquet.read_parquet(file)
        case "workbook":
            return workbook.read_workbook(file, reading.sheet, wanted)
    encoding = file.encoding(reading.encoding)
    first = next((line for line in islice(file.lines(encoding), 50) if line.strip()), "")
    if file.suffix in (".json", ".jsonl", ".ndjson") or first.lstrip().startswith('{"'):
        return read_json_lines(file, encoding)
    if libsvm.LINE.fullmatch(first):
        return libsvm.read_libsvm(file)
    return read_delimited(file, encoding, wanted)


def read_source_file(file: File, source: Source) -> tuple[Grid, Roles]:
    """A file of a source, and the columns that play each role in it."""
    if source.columns or source.kind == "table":
        wanted = [name for names in source.roles.values() for name in names]
        return read_table(file, source, wanted), source.roles
    if source.kind == "events":
        grid = item_lists.read_spmf(file, file.encoding(source.encoding))
    elif places := item_lists.one_hot_items(table := read_table(file, source)):
        grid = item_lists.read_one_hot(table, places)
    elif container(file) == "text":
        grid = item_lists.read_basket_lines(file, file.encoding(source.encoding))
    else:
        raise file.error(
            "it is not a one-hot table. For a row per item, use `kind: transactions` with "
            "`columns`."
        )
    return grid, {name: (name,) for name in grid.names}
