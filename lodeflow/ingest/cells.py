"""A grid's rows inside DuckDB, as the relation `cells`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from lodeflow.ingest.grid import Grid
from lodeflow.store.database import Database, QueryError, parquet_scan, script

HEAD_ROWS = 100_000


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
        head, rows = [], 0
        self.is_whole = True
        for batch in grid.batches():
            if rows >= HEAD_ROWS:
                self.is_whole = False
                break
            head.append(batch)
            rows += len(batch)
        self._point_at(pa.Table.from_batches(head, grid.schema))

    @contextmanager
    def streaming(self) -> Iterator[None]:
        """Let `cells` be the whole file, for one query."""
        failures: list[Exception] = []

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                yield from self.grid.batches()
            except Exception as error:  # DuckDB would hand it back as a traceback in a message
                failures.append(error)
                raise

        self._point_at(pa.RecordBatchReader.from_batches(self.grid.schema, batches()))
        try:
            yield
        except (QueryError, OSError):
            if failures:
                raise failures[0] from None
            raise

    def make_whole(self, spool: Path) -> None:
        """Let `cells` be the whole file for good, by way of the file `spool` if it is large."""
        if not self.is_whole:
            with self.streaming():
                self.database.write("FROM cells", spool)
            self.database.execute(f"CREATE OR REPLACE VIEW cells AS FROM {parquet_scan([spool])}")
            self.is_whole = True

    def is_text(self, place: int) -> bool:
        return bool(self.grid.types[place] == pa.string())

    def text(self, place: int) -> str:
        """A column as text, in SQL."""
        if pa.types.is_floating(self.grid.types[place]):
            return f"CASE WHEN NOT isnan(c{place}) THEN c{place}::VARCHAR END"
        return f"c{place}" if self.is_text(place) else f"c{place}::VARCHAR"

    def _point_at(self, rows: object) -> None:
        self.database.register("arrow_cells", rows)
        self.database.execute("CREATE OR REPLACE VIEW cells AS FROM arrow_cells")
