"""The one gateway to DuckDB."""

import copy
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from glob import escape
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from uuid import uuid4

import duckdb

from lodeflow import resources
from lodeflow.errors import BudgetError, LodeflowError
from lodeflow.store.ctrl_c import on_ctrl_c

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

ROW_GROUP = 122_880
SHARE_OF_BUDGET = 0.6  # DuckDB counts neither its results nor all of its own buffers
BYTES_PER_THREAD = 125_000_000  # the least with which it can spill
SESSION_SETTINGS = """
    SET TimeZone = 'UTC';
    SET enable_progress_bar = false;
    SET python_enable_replacements = false
"""
Parameters = Mapping[str, object] | None
FOREIGN_TO_POLARS = re.compile(r"\b(INTERVAL|MAP|TIME WITH TIME ZONE|UNION|VARIANT|BIT|BIGNUM)\b")


class QueryError(LodeflowError):
    """A statement that DuckDB refused, in DuckDB's words, which quote the failing line."""

    @property
    def cause(self) -> str:
        """The message without the quoted statement, for SQL that the user did not write whole."""
        return " ".join(re.sub(r"^\w+ Error: ", "", str(self)).split("\n\nLINE ")[0].split())


def literal(text: object) -> str:
    """Text as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Text as an SQL name."""
    return '"' + name.replace('"', '""') + '"'


def local_time(utc: str, zone: str) -> str:
    """In SQL, what the clocks of `zone` show at a stored time."""
    return utc if zone == "UTC" else f"timezone({literal(zone)}, timezone('UTC', {utc}))"


def parquet_scan(paths: Iterable[Path], *options: str) -> str:
    """A table function over exactly these files."""
    # DuckDB would read [ and * in a path as a glob, and a folder named `a=b` as a column.
    listed = ", ".join(literal(escape(str(path))) for path in paths)
    return f"read_parquet([{listed}], {', '.join(['hive_partitioning = false', *options])})"


def script(name: str, /, **fragments: object) -> str:
    """The file `sql/<name>.sql`, with each `{{ key }}` replaced by its fragment or its `term`."""

    def filling(key: re.Match[str]) -> str:
        return str(fragments[key[1]]) if key[1] in fragments else term(key[1])

    return re.sub(r"\{\{ (\w+) \}\}", filling, _read_script(name))


def term(name: str) -> str:
    """An expression that several queries share, from `sql/terms`."""
    return _read_script(f"terms/{name}").strip()


def script_names(folder: str) -> list[str]:
    """The names, for `script`, of the files in `sql/<folder>`."""
    entries = files("lodeflow.sql").joinpath(folder).iterdir()
    return sorted(f"{folder}/{e.name[:-4]}" for e in entries if e.name.endswith(".sql"))


@cache
def _read_script(name: str) -> str:
    return files("lodeflow.sql").joinpath(f"{name}.sql").read_text(encoding="utf-8")


class Database:
    """A private in-memory DuckDB, or with `path` a read-only view of a database file."""

    def __init__(self, path: Path | None = None) -> None:
        spill = Path(resources.scratch_root() or tempfile.gettempdir(), f"lodeflow-{uuid4().hex}")
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "temp_directory": str(spill),
        }
        if resources.current():
            memory = int(SHARE_OF_BUDGET * resources.memory_budget())
            settings["threads"] = max(1, min(resources.thread_share(), memory // BYTES_PER_THREAD))
            settings["memory_limit"] = f"{memory}B"
        with _translated():
            self._connection = duckdb.connect(path or ":memory:", bool(path), settings)
        self.execute(SESSION_SETTINGS)

    def session(self) -> Self:
        """A connection for another thread, which shares all that is not temporary."""
        other = copy.copy(self)
        other._connection = self._connection.cursor()
        other.execute(SESSION_SETTINGS)
        return other

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.interrupt()  # after Ctrl-C, closing would wait for the query
        self._connection.close()

    def execute(self, sql: str, parameters: Parameters = None) -> None:
        with _translated():
            self._connection.execute(sql, parameters)

    def rows(self, sql: str, parameters: Parameters = None) -> list[tuple[Any, ...]]:
        with _translated():
            return self._connection.execute(sql, parameters).fetchall()

    def record(self, sql: str, parameters: Parameters = None) -> dict[str, Any]:
        """The one row of a query, by column name."""
        (row,) = self.rows(sql, parameters)
        return {
            column[0]: value
            for column, value in zip(self._connection.description, row, strict=True)
        }

    def frame(self, sql: str, parameters: Parameters = None) -> "pl.DataFrame":
        import polars as pl

        with self.relation(sql, parameters) as rows:
            table: pl.DataFrame = pl.DataFrame() if rows is None else _fit_for_polars(rows).pl()
            return table

    @contextmanager
    def relation(
        self, sql: str, parameters: Parameters = None
    ) -> Iterator[duckdb.DuckDBPyRelation | None]:
        """The rows of the last statement, if it gives any, not yet computed."""
        with _translated(), on_ctrl_c(self._connection.interrupt):
            yield self._connection.sql(sql, params=parameters)

    @contextmanager
    def batches(
        self, sql: str, rows: int = ROW_GROUP
    ) -> Iterator[tuple["pa.Schema", Iterator["pa.RecordBatch"]]]:
        """A query's rows as they come, in the types that `frame` gives."""
        # Several batches, or DuckDB's threads would stand still while one is converted.
        self.execute(f"SET streaming_buffer_size = '{256 * rows}B'")
        with _translated():
            reader = _fit_for_polars(self._connection.sql(sql)).to_arrow_reader(rows)
            yield reader.schema, _with_duckdbs_errors(reader)

    def arrow(self, sql: str) -> "pa.Table":
        with _translated():
            return self._connection.sql(sql).to_arrow_table(ROW_GROUP)

    def columns(self, sql: str) -> dict[str, str]:
        """The names and types of a query's columns."""
        with _translated():
            relation = self._connection.sql(sql)
            return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def check_expression(self, sql: str) -> None:
        """Refuse text that is not one expression, and so could break out of its brackets."""
        with _translated():
            duckdb.SQLExpression(sql)

    def register(self, name: str, table: object) -> None:
        """Make a frame, an Arrow table or an Arrow stream queryable."""
        self._connection.register(name, table)

    def write(self, sql: str, path: Path, parameters: Parameters = None) -> None:
        """Save a query's rows as Parquet."""
        self.execute(f"COPY (\n{sql}\n) TO {literal(path)} (FORMAT parquet)", parameters)


def for_a_glance() -> Database:
    """A session for reading a few rows, or only their types. A new DuckDB would cost far more."""
    return _shared(os.getpid()).session()


@cache
def _shared(_process: int) -> Database:
    """It outlives runs and their limits, so it holds nothing, and has no threads of its own."""
    database = Database()
    database.execute(
        "SET threads = 1; SET temp_directory = ''; SET enable_external_file_cache = false"
    )
    return database


def _with_duckdbs_errors(batches: "pa.RecordBatchReader") -> Iterator["pa.RecordBatch"]:
    """Arrow passes on only the words of an error that comes with a later row."""
    try:
        yield from batches
    except OSError as error:
        kinds = {
            "Out of Memory": duckdb.OutOfMemoryException,
            "INTERRUPT": duckdb.InterruptException,
        }
        raise kinds.get(str(error).split(" Error: ")[0], duckdb.Error)(str(error)) from None


def _fit_for_polars(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Turn the columns for whose type Polars has no equal into text."""
    casts = ["::VARCHAR" if FOREIGN_TO_POLARS.search(str(kind)) else "" for kind in relation.types]
    if not any(casts):
        return relation
    named = enumerate(zip(relation.columns, casts, strict=True), 1)
    return relation.project(
        ", ".join(f"#{n}{cast} AS {identifier(name)}" for n, (name, cast) in named)
    )


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (duckdb.InterruptException, RuntimeError) as error:
        if "interrupted" in str(error).lower():  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from None
        raise
    except duckdb.OutOfMemoryException:
        raise BudgetError(
            f"A query needs more memory than the limit of "
            f"{resources.size_in_words(resources.memory_limit())} leaves for it, even with the "
            "disk's help. Raise `memory_limit`, or lower `threads`."
        ) from None
    except duckdb.Error as error:
        raise QueryError(str(error)) from None
