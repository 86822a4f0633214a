"""A query's rows before they are computed, as `Database.relation` gives them."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from lodeflow.store.database import identifier

if TYPE_CHECKING:
    import duckdb

Rows: TypeAlias = "duckdb.DuckDBPyRelation"

NUMERIC = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")


def is_number(kind: str) -> bool:
    return bool(NUMERIC.fullmatch(kind))


def is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "TUPLE"))


def kinds(rows: Rows) -> list[str]:
    return list(map(str, rows.types))


def names(rows: Rows) -> list[str]:
    """The columns' names, with a number after any that repeats, in whatever case."""
    unique: dict[str, str] = {}
    for name in rows.columns:
        candidate, number = name, 0
        while candidate.lower() in unique:
            candidate = f"{name}_{(number := number + 1)}"
        unique[candidate.lower()] = candidate
    return list(unique.values())


def converted(rows: Rows, convert: Callable[[str, str], str], header: Sequence[str] = ()) -> Rows:
    """`convert` takes a column in SQL and its type, and returns the SQL that replaces it."""
    columns = enumerate(zip(header or names(rows), kinds(rows), strict=True), 1)
    return rows.project(
        ", ".join(f"{convert(f'#{n}', kind)} AS {identifier(name)}" for n, (name, kind) in columns)
    )
