"""Rows that stream from a file through DuckDB into Parquet, all three at work side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet as pq

from lodeflow import threads
from lodeflow.ingest.grid import Grid


class Tap:
    """A grid's rows as a `stream` for DuckDB, and a second time from `take`."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._kept: deque[pa.RecordBatch] = deque()
        self._error: BaseException | None = None
        self.stream = pa.RecordBatchReader.from_batches(grid.schema, self._batches())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._error:
            raise self._error

    def take(self, rows: int) -> pa.Table:
        """The next so many rows, which DuckDB has given back."""
        taken = []
        while rows:
            batch = self._kept.popleft()
            if len(batch) > rows:
                self._kept.appendleft(batch.slice(rows))
            taken.append(batch.slice(0, rows))
            rows -= len(taken[-1])
        return pa.Table.from_batches(taken, self._grid.schema)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for batch in self._grid.batches():
                self._kept.append(batch)
                yield batch
        except (Exception, KeyboardInterrupt) as error:  # of which DuckDB would keep only words
            self._error = error


def save(
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    path: Path,
    complete: Callable[[pa.RecordBatch], pa.Table] = lambda rows: pa.Table.from_batches([rows]),
) -> None:
    """Write what `complete` makes of each batch. Arrow writes text twice as fast as DuckDB."""
    writer = pq.ParquetWriter(
        path,
        schema,
        use_dictionary=[column.name for column in schema if _is_text(column.type)],
        column_encoding={"line": "DELTA_BINARY_PACKED"},
        write_statistics=["fate", "occurred_at"],
        store_decimal_as_integer=True,
        store_schema=False,
    )
    with writer:
        threads.each_aside(lambda batch: writer.write_table(complete(batch)), batches)


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_dictionary(kind))
