"""The `sql` step: an analyst's query over the step's inputs, and over nothing else."""

import re
from pathlib import Path

from pyarrow.parquet import ParquetWriter

from lodeflow.config.sql import SqlStep
from lodeflow.errors import ConfigError
from lodeflow.steps.job import Job
from lodeflow.store.database import Database, QueryError, identifier, literal
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.store.shared import PARTS
from lodeflow.store.views import create_input_views
from lodeflow.wording import counted, listed

ENDS_IN_AN_ORDER = re.compile(r"\border\s+by\b([^()]|\([^()]*\))*$", re.IGNORECASE)


def run(job: Job[SqlStep]) -> Result:
    assert job.scratch
    path = job.scratch / "rows.parquet"
    with Database() as database:
        _expose_inputs(database, job)
        query = re.sub(r";\s*(--[^\n']*\s*)*$", "", job.step.query)
        order = "" if ENDS_IN_AN_ORDER.search(query) else " ORDER BY ALL"
        try:
            # Parquet and Polars share no interval type with DuckDB, so one becomes its days.
            types = database.columns(f"FROM (\n{query}\n)")
            spans = [identifier(name) for name, kind in types.items() if kind == "INTERVAL"]
            days = ", ".join(f"epoch({span}) / 86400 AS {span}" for span in spans)
            query = f"SELECT *{f' REPLACE ({days})' * bool(spans)} FROM (\n{query}\n){order}"
            rows = _save(database, query, path)
        except QueryError as error:
            raise ConfigError(
                f"query: {error.cause}",
                f"It must be one SELECT, and can read only its input: {listed(job.step.input)}.",
            ) from None
    headline = f"{counted(rows, 'row')} of {counted(len(types), 'column')}"
    return Result({"rows": path}, Summary(headline=headline))


def _save(database: Database, query: str, path: Path) -> int:
    """Write the rows, and count them. DuckDB's own COPY would store a large sum as a float."""
    rows = 0
    with database.batches(query) as (schema, batches), ParquetWriter(path, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += len(batch)
    return rows


def _expose_inputs(database: Database, job: Job[SqlStep]) -> None:
    """The warehouse's views, holding only the inputs; and each input under its own name."""
    versions = {version.manifest.name: version for version in job.inputs.values()}
    create_input_views(database, versions.values())
    for name, version in versions.items():
        database.execute(f"CREATE OR REPLACE VIEW {identifier(name)} AS {version.sql()}")
    folders = [v.root / v.id for v in versions.values()]
    folders += [(v.root / v.id).parent / PARTS for v in versions.values() if v.is_source]
    database.execute(
        f"SET allowed_directories = [{', '.join(map(literal, folders))}];"
        "SET enable_external_access = false"
    )
