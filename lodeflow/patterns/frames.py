"""What callers hand to the miners and get back: pandas frames, Polars frames and lists."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lodeflow.errors import ConfigError, InputError, suggest

ColumnNames = str | Sequence[str] | None


def basket_lines(data: Any, basket: ColumnNames, item: str | None) -> tuple[pl.Series, pl.Series]:
    """The columns basket and item, from a frame or from a list of baskets."""
    if _is_frame(data):
        columns = _columns(data, basket=basket, item=item)
    else:
        owners, items = _unnest(_rows(data, "baskets"))
        columns = [pl.Series(owners), _series(items, "items")]
    baskets, bought = _complete(columns)
    return baskets, bought


def event_lines(
    data: Any, entity: ColumnNames, time: str | None, item: str | None
) -> tuple[pl.Series, pl.Series, pl.Series]:
    """The columns entity, time and item, from a frame or from a list of sequences.

    An element of a sequence is an item or a collection of items, and its time is its position.
    """
    if _is_frame(data):
        columns = _columns(data, entity=entity, time=time, item=item)
    else:
        owners, items = _unnest(_rows(data, "sequences"))
        positions = np.arange(len(items))
        if any(_is_collection(kind) for kind in set(map(type, items))):
            positions, items = _unnest([e if _is_collection(type(e)) else (e,) for e in items])
        columns = [pl.Series(owners[positions]), pl.Series(positions), _series(items, "items")]
    entities, times, happened = _complete(columns)
    return entities, times, happened


def like(data: Any, table: pl.DataFrame) -> Any:
    """`table` as the kind of frame that `data` is."""
    if not _is_pandas(data):
        return table
    import pandas as pd

    # List columns stay in Arrow memory: a Python list per row would cost more than the mining.
    return table.to_arrow().to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_nested(kind) else None
    )


def _is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _is_frame(data: object) -> bool:
    return isinstance(data, pl.DataFrame | pl.LazyFrame) or _is_pandas(data)


def _is_collection(kind: type) -> bool:
    return issubclass(kind, list | tuple | set | frozenset | np.ndarray | pl.Series)


def _columns(frame: Any, **names_by_role: ColumnNames) -> list[pl.Series]:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    wanted = {
        role: list(names) if isinstance(names, list | tuple) and names else [names]
        for role, names in names_by_role.items()
    }
    present = [str(name) for name in frame.columns]
    problems = [
        f"{role}: name a column. {suggest(role, present)}"
        if name is None
        else f'{role}: there is no column "{name}". {suggest(str(name), present)}'
        for role, names in wanted.items()
        for name in names
        if name not in list(frame.columns)
    ]
    if problems:
        raise ConfigError(*problems)

    columns = []
    for role, names in wanted.items():
        if len(names) > 1 and role not in ("basket", "entity"):
            raise ConfigError(f"{role}: name one column, not several.")
        parts = [_series(frame[name], str(name)) for name in names]
        columns.append(parts[0] if len(parts) == 1 else _combined_key(parts))
    return columns


def _combined_key(parts: list[pl.Series]) -> pl.Series:
    key = pl.when(pl.all_horizontal(pl.all().is_not_null())).then(pl.struct(pl.all()).rank("dense"))
    return pl.DataFrame(parts).select(key).to_series()


def _series(column: Any, name: str) -> pl.Series:
    try:
        if not isinstance(column, pl.Series):
            column = pl.Series(name, pa.array(column, from_pandas=True))
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f'The values of "{name}" must all be of one type: {error}') from None
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f'"{name}" must hold one number or text per row, not {column.dtype}.')
    series: pl.Series = column.fill_nan(None) if column.dtype.is_float() else column
    return series


def _complete(columns: list[pl.Series]) -> list[pl.Series]:
    """Leave out the rows in which anything is missing."""
    if not any(column.null_count() for column in columns):
        return columns
    whole = pl.select(pl.all_horizontal(column.is_not_null() for column in columns)).to_series()
    return [column.filter(whole) for column in columns]


def _rows(data: object, noun: str) -> list[Any]:
    if isinstance(data, Iterable) and not isinstance(data, str | Mapping):
        rows = list(data)
        if all(_is_collection(kind) for kind in set(map(type, rows))):
            return rows
    raise InputError(f"Expected a pandas or Polars frame, or {noun} as a list of lists.")


def _unnest(rows: list[Any]) -> tuple[Any, list[Any]]:
    """All the rows' members, and before them the number of each one's row."""
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    return np.repeat(np.arange(len(rows)), sizes), list(chain.from_iterable(rows))
