"""A query's rows as a table of a result, without holding them in memory."""

from pathlib import Path
from uuid import uuid4

import polars as pl

from lodeflow.store.database import Database


def table_of(database: Database, query: str, scratch: Path | None) -> pl.DataFrame | Path:
    """A file in a job's `scratch`. A one-off command has none, and gets a frame to print."""
    if scratch is None:
        return database.frame(query)
    database.write(query, path := scratch / f"{uuid4().hex}.parquet")
    return path
