"""A grid's rows inside DuckDB, as the relation `cells`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lodeflow import resources, threads
from lodeflow.ingest.grid import Grid
from lodeflow.store.database import ROW_GROUP, Database, parquet_scan, script

HEAD_ROWS = 50_000
CHUNK_ROWS = 470_000  # with its last batch, a chunk just fills four row groups
CHUNK_BYTES = 100_000_000
CHUNKS_IN_BUDGET = 12


@contextmanager
def staging_database() -> Iterator[Database]:
    """A database that knows the macros of `sql/staging`."""
    with Database() as database:
        database.execute(script("staging/macros"))
        yield database


class Cells:
    """`cells` starts out as the head of the file, which for most files is all of it."""

    def __init__(self, database: Database, grid: Grid) -> None:
        self.database, self.grid = database, grid
        head, *more = islice(_chunks(grid, HEAD_ROWS), 2)
        self.is_whole, self._is_spooled = not more, False
        self._point_at(head)

    def write_all(self, query: str, copied: dict[str, int], path: Path) -> None:
        """Save what a row-by-row query makes of the whole file, with some columns `copied` by."""

        def convert(chunk: pa.Table) -> pa.Table:
            self._point_at(chunk)
            rows = self.database.arrow(query)
            for name, place in copied.items():
                rows = rows.append_column(name, chunk[f"c{place}"])
            return rows

        _pipe(self.grid, convert, path)

    def make_whole(self, spool: Path) -> None:
        """Let `cells` be the whole file for good, by way of the file `spool` if it is large."""
        if not self.is_whole:
            _pipe(self.grid, lambda chunk: chunk, spool)
            self.database.execute(
                f"CREATE OR REPLACE TEMP VIEW cells AS FROM {parquet_scan([spool])}"
            )
            self.is_whole = self._is_spooled = True

    def narrowed(self, query: str) -> str:
        """A query over `cells` that is about to be run several times, made cheap to repeat."""
        if self._is_spooled:
            return query
        self.database.execute(f"CREATE OR REPLACE TEMP TABLE narrowed AS {query}")
        return "FROM narrowed"

    def is_text(self, place: int) -> bool:
        return bool(self.grid.types[place] == pa.string())

    def text(self, place: int) -> str:
        """A column as text, in SQL."""
        if pa.types.is_floating(self.grid.types[place]):
            return f"CASE WHEN NOT isnan(c{place}) THEN c{place}::VARCHAR END"
        return f"c{place}" if self.is_text(place) else f"c{place}::VARCHAR"

    def _point_at(self, rows: object) -> None:
        self.database.register("arrow_cells", rows)
        self.database.execute("CREATE OR REPLACE TEMP VIEW cells AS FROM arrow_cells")


def _pipe(grid: Grid, convert: Callable[[pa.Table], pa.Table], path: Path) -> None:
    """Read, convert and write chunks side by side. Arrow writes text twice as fast as DuckDB."""
    schema = convert(grid.schema.empty_table()).schema
    chunks = _chunks(grid, CHUNK_ROWS)
    writer = pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[column.name for column in schema if column.type == pa.string()],
        column_encoding={"line": "DELTA_BINARY_PACKED"},
        write_statistics=["fate", "occurred_at"],
        store_decimal_as_integer=True,
    )
    with writer, threads.helpers(2) as aside:
        reading, writing = aside.submit(next, chunks, None), None
        while (chunk := reading.result()) is not None:
            reading = aside.submit(next, chunks, None)
            rows = convert(chunk)
            if writing:
                writing.result()
            writing = aside.submit(writer.write_table, rows, ROW_GROUP)
        if writing:
            writing.result()


def _chunks(grid: Grid, rows: int) -> Iterator[pa.Table]:
    """At least one table, each of about so many rows."""
    batches: list[pa.RecordBatch] = []
    held_rows = held_bytes = 0
    most_bytes = min(CHUNK_BYTES, resources.memory_budget() // CHUNKS_IN_BUDGET)
    for batch in grid.batches():
        if held_rows >= rows or held_bytes >= most_bytes:
            yield pa.Table.from_batches(batches)
            batches, held_rows, held_bytes = [], 0, 0
        batches.append(batch)
        held_rows += len(batch)
        held_bytes += batch.get_total_buffer_size()
    yield pa.Table.from_batches(batches, grid.schema)
