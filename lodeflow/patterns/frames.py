"""What callers hand to the miners and get back: pandas frames, Polars frames and lists."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from lodeflow.errors import ConfigError, InputError, suggest
from lodeflow.patterns.cells import Columns
from lodeflow.patterns.selection import Patterns
from lodeflow.patterns.spelling import spelled

ColumnNames = str | Sequence[str] | None


def basket_lines(data: Any, **names: ColumnNames) -> pl.DataFrame:
    """The columns basket, item and any others named, from a frame or from a list of baskets."""
    if _is_frame(data):
        return _columns(data, names)
    owners, items = _unnest(_rows(data, "baskets", names))
    return pl.DataFrame({"basket": owners, "item": _series(items, "items")}).drop_nulls()


def event_lines(data: Any, **names: ColumnNames) -> pl.DataFrame:
    """The columns entity, time and item, from a frame or from a list of sequences.

    An element of a sequence is an item or a collection of items, and its time is its position.
    """
    if _is_frame(data):
        return _columns(data, names)
    owners, items = _unnest(_rows(data, "sequences", names))
    positions = np.arange(len(items))
    if any(_is_collection(kind) for kind in set(map(type, items))):
        positions, items = _unnest(as_elements(items))
    columns = {"entity": owners[positions], "time": positions, "item": _series(items, "items")}
    return pl.DataFrame(columns).drop_nulls()


def as_elements(sequence: Iterable[Any]) -> list[list[Any]]:
    """A sequence in which a lone item may stand for an element."""
    elements = (
        sequence if isinstance(sequence, Iterable) and not isinstance(sequence, str) else [sequence]
    )
    return [list(element) if _is_collection(type(element)) else [element] for element in elements]


def like(data: Any, columns: Columns | pl.DataFrame, texts: pl.Series | None = None) -> Any:
    """A frame of the kind that `data` is. With `texts`, the lists hold places in it."""
    if not _is_pandas(data):
        return pl.DataFrame(columns)
    import pandas as pd

    def for_pandas(column: Any) -> Any:
        if isinstance(column, np.ndarray):
            return column
        if not column.dtype.is_nested():
            is_text = column.dtype == pl.String
            return column.to_pandas() if is_text else column.to_numpy(writable=True)
        # Lists stay in Arrow memory: a Python list per row would cost more than the mining.
        lists = column.rechunk().to_arrow()
        return pd.arrays.ArrowExtensionArray(lists if texts is None else spelled(lists, texts))

    named = columns.to_dict() if isinstance(columns, pl.DataFrame) else columns
    return pd.DataFrame({name: for_pandas(column) for name, column in named.items()}, copy=False)


def tabulated(
    data: Any, found: Patterns, tabulate: Callable[[Patterns], Columns | pl.DataFrame]
) -> Any:
    """A table of `found` as the kind of frame that `data` is."""
    items = found.vocabulary.items
    if not (_is_pandas(data) and items.dtype == pl.String):
        return like(data, tabulate(found))
    # Text reaches pandas fastest if it is spelled out last.
    coded = found.vocabulary._replace(items=pl.Series(np.arange(len(items), dtype=np.uint32)))
    return like(data, tabulate(found._replace(vocabulary=coded)), items)


def _is_pandas(data: object) -> bool:
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def _is_frame(data: object) -> bool:
    return isinstance(data, pl.DataFrame | pl.LazyFrame) or _is_pandas(data)


def _is_collection(kind: type) -> bool:
    return issubclass(kind, list | tuple | set | frozenset | np.ndarray | pl.Series)


def _columns(frame: Any, names_by_role: dict[str, ColumnNames]) -> pl.DataFrame:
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

    columns = {}
    for role, names in wanted.items():
        if len(names) > 1 and role not in ("basket", "entity"):
            raise ConfigError(f"{role}: name one column, not several.")
        parts = [_series(frame[name], str(name)) for name in names]
        columns[role] = parts[0] if len(parts) == 1 else _combined_key(parts)
    if "amount" in columns and not (
        columns["amount"].dtype.is_numeric()
        and np.all(columns["amount"].drop_nulls().cast(pl.Float64).abs().to_numpy() < 1e12)
    ):
        raise InputError("amount: the column must hold numbers below a million million.")
    gappy = [role for role, column in columns.items() if role != "amount" and column.has_nulls()]
    return pl.DataFrame(columns).drop_nulls(gappy) if gappy else pl.DataFrame(columns)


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


def _rows(data: object, noun: str, names: dict[str, ColumnNames]) -> list[Any]:
    if isinstance(data, Iterable) and not isinstance(data, str | Mapping):
        rows = list(data)
        if all(_is_collection(kind) for kind in set(map(type, rows))):
            if named := [role for role, name in names.items() if name is not None]:
                raise ConfigError(f"{named[0]}: a list of lists has no columns to name.")
            return rows
    raise InputError(f"Expected a pandas or Polars frame, or {noun} as a list of lists.")


def _unnest(rows: list[Any]) -> tuple[Any, list[Any]]:
    """All the rows' members, and before them the number of each one's row."""
    sizes = np.fromiter(map(len, rows), np.int64, len(rows))
    return np.repeat(np.arange(len(rows)), sizes), list(chain.from_iterable(rows))
