"""JSON Lines. Numbers stay as written, and nested keys are joined with dots."""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import starmap
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.json

from lodeflow.ingest import limits
from lodeflow.ingest.grid import BLANK, Grid, Row, batch_of, batches_of
from lodeflow.ingest.text import File

SAMPLE_LINES = 50
# Were this inside a text, quoting the number would break the JSON, and so cannot go unnoticed.
NUMBER_AFTER_KEY = r'":[ \t]*(-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)'

_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


class _List(str):
    """The JSON text of a list."""


def read_json_lines(file: File, encoding: str) -> Grid:
    names, lists = _keys(file, encoding, *file.stamp())
    if not names:
        raise file.error("no line of it is a JSON object. Save it with one object per line.")

    def row(number: int, line: str) -> tuple[int, str | None, Row]:
        if (fields := _fields(file, number, line)) is None:
            return number, "it is not a JSON object", [line.strip(), *[None] * (len(names) - 1)]
        return number, None, [fields.get(name, "") for name in names]

    def batches() -> Iterator[pa.RecordBatch]:
        for first, lines, table in _blocks(file, encoding):
            if table is None:
                yield from batches_of(starmap(row, enumerate(lines, first)), len(names))
            else:
                found = dict(zip(table.column_names, table.columns, strict=True))
                cells = [found.get(name, pa.nulls(len(table))).cast(pa.string()) for name in names]
                yield batch_of(first, [column.fill_null(BLANK) for column in cells])

    return Grid(file, names, batches, has_number_cells=True, lists=lists)


@lru_cache(maxsize=256)  # a file is checked before it is loaded
def _keys(file: File, encoding: str, *_stamp: int) -> tuple[list[str], set[str]]:
    """The keys of all the lines, and those that hold lists."""
    names: dict[str, None] = {}
    lists: set[str] = set()
    for first, lines, table in _blocks(file, encoding):
        if table is not None:
            names.update(dict.fromkeys(table.column_names))
            continue
        for number, line in enumerate(lines, first):
            fields = _fields(file, number, line) or {}
            names.update(dict.fromkeys(fields))
            lists.update(name for name, value in fields.items() if isinstance(value, _List))
        if len(names) > limits.COLUMNS:
            break
    return list(names), lists


def _blocks(file: File, encoding: str) -> Iterator[tuple[int, list[str], pa.RecordBatch | None]]:
    """The number of each block's first line, its lines, and their fields if they are regular."""
    first = 1
    with file.text(encoding) as text:
        while block := file.next_block(text):
            lines = block[:-1].split("\n")
            yield first, lines, _regular_fields(block, lines)
            first += len(lines)


def _regular_fields(block: str, lines: list[str]) -> pa.RecordBatch | None:
    """By Arrow's fast reader, provided that each line is an object shaped like the first few."""
    if 1 + block.count("\n{") != len(lines):
        return None
    try:
        shape = _shape([_decode(line) for line in lines[:SAMPLE_LINES]], 1)
        quoted = pl.Series([block]).str.replace_all(NUMBER_AFTER_KEY, '":"$1"').item().encode()
        table = pyarrow.json.read_json(
            pa.py_buffer(quoted),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(quoted)),
            pyarrow.json.ParseOptions(pa.schema(shape), unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, RecursionError):
        return None
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table.combine_chunks().to_batches()[0] if len(table) == len(lines) else None


def _shape(values: list[Any], depth: int) -> pa.DataType:
    """The type of the first value that is not null, with the keys of all, and numbers as text."""
    values = [value for value in values if value is not None]
    if depth > 1 and not (values and isinstance(values[0], dict)):
        return pa.bool_() if values and isinstance(values[0], bool) else pa.string()
    if depth > limits.NESTING or not all(isinstance(value, dict) for value in values):
        raise ValueError
    keys = dict.fromkeys(key for value in values for key in value)
    if not 0 < len(keys) <= limits.COLUMNS:
        raise ValueError
    return pa.struct({k: _shape([value.get(k) for value in values], depth + 1) for k in keys})


def _fields(file: File, number: int, line: str) -> dict[str, str] | None:
    """None if the line is not an object."""
    try:
        value = _decode(line.strip() or "{}")
        fields = dict(_flatten(value, "", 1)) if isinstance(value, dict) else None
        if fields and "\\u" in line:
            "".join([*fields, *fields.values()]).encode()  # refuses half a surrogate pair
    except RecursionError:
        cause = f"it is nested deeper than the limit of {limits.NESTING}."
        raise file.error(cause, number) from None
    except ValueError:
        return None
    return fields


def _flatten(fields: dict[str, object], prefix: str, depth: int) -> Iterator[tuple[str, str]]:
    if depth > limits.NESTING:
        raise RecursionError
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, list):
            yield prefix + name, _List(json.dumps(value))
        elif value is not None:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)
        else:
            yield prefix + name, ""
