"""A source's query, split into queries that each read a stretch of its stored lines."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from more_itertools import constrained_batches

from lodeflow.store.database import Database, identifier, parquet_scan
from lodeflow.store.version import Version, table_sql


def slices(source: Version, size: int, database: Database) -> list[str]:
    """Queries of at most `size` lines each, which together give the rows of `source.sql()`."""
    tables, main = source.manifest.tables, source.manifest.main_table
    # A file may lack columns that others have.
    nulls = (f"NULL::{kind} AS {identifier(n)}" for n, kind in tables["lines"].columns.items())
    nothing = f"SELECT {', '.join(nulls)} WHERE false"
    return [
        table_sql(source.root, tables, main, lines=f"{stretch} UNION ALL BY NAME {nothing}")
        for stretch in _stretches([source.root / f for f in tables["lines"].files], size, database)
    ]


def _stretches(paths: list[Path], size: int, database: Database) -> Iterator[str]:
    """Small files go together, and a large one by ranges of rows."""
    counts = database.rows(
        f"SELECT file_index, count(*) FROM {parquet_scan(paths)} GROUP BY ALL ORDER BY ALL"
    )
    for batch in constrained_batches(counts, size, get_len=lambda file: file[1], strict=False):
        scan = parquet_scan((paths[place] for place, _ in batch), "union_by_name = true")
        rows = sum(rows for _, rows in batch)
        pieces = -(-rows // size)
        for first, stop in pairwise(rows * piece // pieces for piece in range(pieces + 1)):
            yield f"FROM {scan} WHERE file_row_number >= {first} AND file_row_number < {stop}"
