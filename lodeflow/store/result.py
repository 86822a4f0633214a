"""What a load or a step hands to the store."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lodeflow.store.records import Summary, VersionId

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Query:
    """A table that is a query over the result's stored tables, which it calls by their names."""

    sql: str


@dataclass(frozen=True)
class Result:
    """The first table is the main one. One that is named like a view in `sql/views` feeds it.

    A table is a frame, a query, a Parquet file that the store moves in, or a list of immutable
    Parquet files that are in the store already.
    """

    tables: dict[str, "pl.DataFrame | Query | Path | list[Path]"]
    summary: Summary
    details: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    # An earlier version of the step that stays current, while this one goes into history.
    defers_to: VersionId | None = None
