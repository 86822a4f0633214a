"""A grid's rows inside DuckDB, as the relation `cells`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from more_itertools import constrained_batches

from lodeflow import resources
from lodeflow.ingest.grid import Grid
from lodeflow.ingest.piping import Tap, save
from lodeflow.store.database import ROW_GROUP, Database, parquet_scan, script

HEAD_ROWS = 20_000
HEAD_BYTES, BATCH_BYTES = 20_000_000, 40_000_000
BATCHES_IN_BUDGET = 20
LEAST_BATCH_ROWS = 256
TEXT, CODED = pa.string(), pa.dictionary(pa.int32(), pa.string())


@contextmanager
def staging_database() -> Iterator[Database]:
    """A database that knows the macros of `sql/staging`."""
    with Database() as database:
        database.execute(script("staging/macros"))
        yield database


class Cells:
    """`cells` starts out as the head of the file, which for a small file is all of it."""

    def __init__(self, database: Database, grid: Grid) -> None:
        self.database, self.grid = database, grid
        head, self.is_whole = _head(grid)
        self._is_spooled, self.head = False, head
        most_bytes = min(BATCH_BYTES, resources.memory_budget() // BATCHES_IN_BUDGET)
        fitting = most_bytes * len(head) // (1 + head.get_total_buffer_size())
        self._batch_rows = min(ROW_GROUP, max(fitting, LEAST_BATCH_ROWS))
        _point(database, head)

    def write(self, query: str, path: Path) -> None:
        """Save the rows of a query over `cells`."""
        with self.database.batches(query, self._batch_rows) as (schema, batches):
            save(schema, batches, path)

    def write_all(self, brief: str, full: str, copied: dict[str, int], path: Path) -> None:
        """Save what a row-by-row query makes of the whole file, in one pass.

        The `brief` one is quicker, and the `full` one sees only the rows to which that gives a
        fate. The `copied` columns go around DuckDB, and are added as text under these names.
        """
        with Tap(self.grid) as tap, self.database.session() as aside:

            def complete(batch: pa.RecordBatch) -> pa.Table:
                rows, cells = pa.Table.from_batches([batch]), tap.take(len(batch))
                if rows["fate"].null_count < len(rows):
                    is_usable = rows["fate"].is_null()
                    _point(aside, others := cells.filter(rows["fate"].is_valid()))
                    rows = pa.concat_tables([rows.filter(is_usable), aside.arrow(full)])
                    cells = pa.concat_tables([cells.filter(is_usable), others])
                for name, place in copied.items():
                    rows = rows.append_column(name, self._as_text(aside, cells, place))
                return rows

            _point(self.database, tap.stream)
            with self.database.batches(brief, self._batch_rows) as (schema, batches):
                for name, place in copied.items():
                    schema = schema.append(pa.field(name, TEXT if self.is_text(place) else CODED))
                save(schema, batches, path, complete)
        _point(self.database, self.head)

    def make_whole(self, spool: Path) -> None:
        """Let `cells` be the whole file for good, by way of the file `spool` if it is large."""
        if not self.is_whole:
            groups = constrained_batches(self.grid.batches(), self._batch_rows, strict=False)
            save(self.grid.schema, map(pa.concat_batches, groups), spool)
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
        return bool(self.grid.types[place] == TEXT)

    def can_copy(self, place: int) -> bool:
        kind = self.grid.types[place]
        return self.is_text(place) or pa.types.is_primitive(kind) or pa.types.is_decimal(kind)

    def text(self, place: int) -> str:
        """A column as text, in SQL."""
        if pa.types.is_floating(self.grid.types[place]):
            return f"CASE WHEN NOT isnan(c{place}) THEN c{place}::VARCHAR END"
        return f"c{place}" if self.is_text(place) else f"c{place}::VARCHAR"

    def _as_text(self, database: Database, cells: pa.Table, place: int) -> pa.Array:
        """Each distinct value is spelled once."""
        column = cells[f"c{place}"]
        if self.is_text(place):
            return column
        codes = column.combine_chunks().dictionary_encode()
        database.register("distinct_cells", pa.table([codes.dictionary], [f"c{place}"]))
        texts = database.arrow(f"SELECT coalesce({self.text(place)}, '') FROM distinct_cells")
        return pa.DictionaryArray.from_arrays(codes.indices, texts.column(0).combine_chunks())


def _point(database: Database, rows: object) -> None:
    """Let `cells` be these rows."""
    database.register("arrow_cells", rows)
    database.execute("CREATE OR REPLACE TEMP VIEW cells AS FROM arrow_cells")


def _head(grid: Grid) -> tuple[pa.Table, bool]:
    """The first rows, and whether they are all."""
    batches: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in grid.batches():
        if rows >= HEAD_ROWS or size >= HEAD_BYTES:
            return pa.Table.from_batches(batches), False
        batches.append(batch)
        rows += len(batch)
        size += batch.get_total_buffer_size()
    return pa.Table.from_batches(batches, grid.schema), True
