"""A table with a row per thing, from a `features` or `sql` step or a `table` source."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

import polars as pl

from lodeflow.errors import ConfigError, InputError, suggest
from lodeflow.ingest.grid import key
from lodeflow.learning.columns import looks_like_id
from lodeflow.store.version import Version


class Entities(NamedTuple):
    """The rows, in an order that does not depend on the file's."""

    ids: pl.Series  # named "entity"
    table: pl.DataFrame
    id_column: str | None  # None where rows go by their number in the file


def read_entities(version: Version) -> Entities:
    table = version.frame()
    column = _id_column(version, table)
    if column is None:
        columns = [pl.nth(place) for place in range(table.width)]
        order = table.select(
            pl.int_range(pl.len()).sort_by(columns, maintain_order=True)
        ).to_series()
        return Entities((order.cast(pl.Int64) + 1).alias("entity"), table[order], None)
    place = f'The column "{column}" of "{version.manifest.name}"'
    if table[column].dtype.is_nested():
        raise InputError(f"{place} says whose row it is, so it must hold single values.")
    if blanks := table[column].null_count():
        raise InputError(f"{place} says whose row it is, and is blank in {blanks:,} of them.")
    if len(repeated := table[column].filter(table[column].is_duplicated())):
        raise InputError(f'{place} has "{repeated[0]}" more than once. Give each entity one row.')
    table = table.sort(column)
    return Entities(table[column].alias("entity"), table, column)


def _id_column(version: Version, table: pl.DataFrame) -> str | None:
    """The one that the source names, or `entity`, or else the first id that never repeats."""
    named = (version.manifest.parameters.get("columns") or {}).get("entity") or "entity"
    for name in sorted(table.columns, key=lambda name: name != named):
        if key(name) == key(named):
            return name
    ids = (c for c in table if looks_like_id(c) and not c.has_nulls() and c.is_unique().all())
    return next((column.name for column in ids), None)


def named_columns(table: pl.DataFrame, patterns: Iterable[str]) -> list[str]:
    """The columns with these names, in which `*` stands for anything."""
    names: list[str] = []
    for pattern in patterns:
        found = [pattern] if pattern in table.columns else []
        found = found or [n for n in table.columns if fnmatchcase(n.lower(), pattern.lower())]
        if not found:
            hint = suggest(pattern, table.columns)
            raise ConfigError(f'features: there is no column "{pattern}". {hint}')
        names += found
    return list(dict.fromkeys(names))
