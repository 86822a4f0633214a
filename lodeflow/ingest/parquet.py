"""Parquet, in its own types. A row's number stands in for its line."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from lodeflow.ingest.grid import BATCH_ROWS, BLANK, Grid, batch_of
from lodeflow.ingest.text import File

MAGIC = b"PAR1"


def read_parquet(file: File) -> Grid:
    damaged = file.error("it is a damaged or unfinished Parquet file.")
    try:
        schema = pq.read_schema(file.path)
    except (pa.ArrowException, OSError):
        raise damaged from None
    types = [_plain(kind) for kind in schema.types]

    def batches() -> Iterator[pa.RecordBatch]:
        rows = 0
        try:
            with pq.ParquetFile(file.path) as parquet:
                for batch in parquet.iter_batches(BATCH_ROWS, use_threads=False):
                    cells = [c.cast(kind) for c, kind in zip(batch.columns, types, strict=True)]
                    cells = [c.fill_null(BLANK) if c.type == pa.string() else c for c in cells]
                    yield batch_of(rows + 1, cells)
                    rows += len(batch)
        except (pa.ArrowException, OSError):
            raise damaged from None

    return Grid(
        file,
        schema.names,
        batches,
        types,
        lists=[c.name for c in schema if pa.types.is_nested(c.type)],
    )


def _plain(kind: pa.DataType) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.string() if kind in (pa.large_string(), pa.string_view(), pa.null()) else kind
