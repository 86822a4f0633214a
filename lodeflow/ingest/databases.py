"""A table or query of a DuckDB, SQLite or PostgreSQL database, saved as a Parquet file."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lodeflow.config.sources import POSTGRES_SCHEMES, Source
from lodeflow.errors import InputError, LodeflowError, PassingError
from lodeflow.ingest.grid import BATCH_ROWS
from lodeflow.ingest.inbox import no_file_message
from lodeflow.ingest.text import File
from lodeflow.store.database import Database, QueryError, identifier

CONNECT_SECONDS = 15
BUSY = re.compile(
    "is locked|set lock on file|database system is|too many|slots are reserved|terminating conn"
)


def export(project: Path, source: Source, folder: Path, *, header_only: bool = False) -> File:
    """Read the source's rows, without ever writing to its database."""
    address = str(source.database)
    table = ".".join(map(identifier, str(source.table).split(".")))
    query = source.query.strip().rstrip(";") if source.query else f"SELECT * FROM {table}"
    query = f"SELECT * FROM (\n{query}\n) AS found LIMIT 0" if header_only else query
    file = File(folder / "export.parquet", source.table or "query")
    path = project / Path(address).expanduser()
    if address.startswith(POSTGRES_SCHEMES):
        with _postgres_cursor(address) as cursor:
            _save(cursor, query, file.path)
    elif not path.is_file():
        raise InputError(no_file_message(project, address))
    elif File(path, address).start(6) == b"SQLite":
        try:
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
                _save(connection.cursor(), query, file.path)
        except sqlite3.Error as error:
            raise _fault(address, str(error)) from None
    else:
        try:
            with Database(path) as database:
                database.write(query, file.path)
        except QueryError as error:
            raise _fault(address, error.cause) from None
    return file


@contextmanager
def _postgres_cursor(address: str) -> Iterator[Any]:
    try:
        import psycopg
    except ImportError:
        raise InputError(
            'PostgreSQL needs the postgres extra: `pip install ".[postgres]"` in a clone of '
            "Lodeflow."
        ) from None
    try:
        with psycopg.connect(address, connect_timeout=CONNECT_SECONDS) as connection:
            connection.read_only = True
            with connection.cursor("lodeflow") as cursor:  # a named cursor streams its rows
                yield cursor
    except psycopg.Error as error:
        # Before it is connected, libpq gives a refusal no code, only the server's words.
        is_refusal = "FATAL" in str(error) and not BUSY.search(str(error))
        is_passing = isinstance(error, psycopg.OperationalError) and not (
            is_refusal or "no password" in str(error)
        )
        kind = PassingError if is_passing else InputError
        raise kind(f"{address}: {' '.join(str(error).split())}") from None


def _fault(address: str, cause: str) -> LodeflowError:
    return (PassingError if BUSY.search(cause) else InputError)(f"{address}: {cause}")


def _save(cursor: Any, query: str, path: Path) -> None:
    """As text, since a SQLite column may mix types."""
    cursor.execute(query)
    schema = pa.schema([(column[0], pa.string()) for column in cursor.description or ()])
    with pq.ParquetWriter(path, schema) as writer:
        while rows := cursor.fetchmany(BATCH_ROWS):
            columns = [
                [None if v is None else str(v) for v in column]
                for column in zip(*rows, strict=True)
            ]
            writer.write_batch(pa.record_batch(columns, schema=schema))
