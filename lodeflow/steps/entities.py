"""A table with a row per thing, from a `features` or `sql` step or a `table` source."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import polars as pl

from lodeflow.errors import ConfigError, InputError, suggest
from lodeflow.ingest.grid import key
from lodeflow.learning.columns import ID_NAME, looks_like_id
from lodeflow.store.version import Version

LEAST_ENTITIES = 100  # or a split by entity would be too coarse


class Entities(NamedTuple):
    """The rows, in an order that does not depend on the file's."""

    ids: pl.Series  # named "entity"
    table: pl.DataFrame
    id_column: str | None  # None where rows go by their number in the file


def read_entities(version: Version) -> Entities:
    table = version.frame()
    column = id_column(version, table)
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


def id_column(version: Version, table: pl.DataFrame) -> str | None:
    """The one that the source names, or `entity`, or else the first id that never repeats."""
    named = (version.manifest.parameters.get("columns") or {}).get("entity") or "entity"
    if found := find_column(table.columns, named):
        return found
    ids = (c for c in table if looks_like_id(c) and not c.has_nulls() and c.is_unique().all())
    return next((column.name for column in ids), None)


def shared_id_column(table: pl.DataFrame) -> str | None:
    """Where things have several rows each: the id, by its name, that has the most values."""
    counts = {
        c.name: c.n_unique() for c in table if ID_NAME.fullmatch(c.name) and not c.dtype.is_nested()
    }
    name = max(sorted(counts), key=counts.__getitem__, default=None)
    return name if name and counts[name] >= LEAST_ENTITIES else None


def default_features(version: Version) -> list[str]:
    """The columns of an embedding, which share one unit. Other tables name none."""
    return list(version.manifest.details.get("features", ()))


def column_named(columns: Sequence[str], name: str, setting: str) -> str:
    """The column that a setting names, whatever its case and punctuation."""
    if found := find_column(columns, name):
        return found
    raise ConfigError(f'{setting}: there is no column "{name}". {suggest(name, columns)}')


def find_column(columns: Sequence[str], name: str) -> str | None:
    return name if name in columns else next((c for c in columns if key(c) == key(name)), None)


def named_columns(
    table: pl.DataFrame, patterns: Iterable[str], setting: str = "features"
) -> list[str]:
    """The columns with these names, in which `*` stands for anything."""
    names: list[str] = []
    for pattern in patterns:
        found = [pattern] if pattern in table else []
        found = found or [n for n in table.columns if fnmatchcase(n.lower(), pattern.lower())]
        if not found:
            hint = suggest(pattern, table.columns)
            raise ConfigError(f'{setting}: there is no column "{pattern}". {hint}')
        names += found
    return list(dict.fromkeys(names))
