"""`lodeflow segment`: the segments of one file, with no project."""

import polars as pl

from lodeflow.cli.arguments import Given
from lodeflow.cli.console import err, plain
from lodeflow.cli.reading import kind_of_rows, read_aloud
from lodeflow.cli.summary import print_summary
from lodeflow.config.features import FeaturesStep
from lodeflow.config.segments import SegmentsStep
from lodeflow.errors import ConfigError
from lodeflow.ingest.second_guess import Loaded
from lodeflow.steps.job import Job
from lodeflow.store.store import Store
from lodeflow.store.version import Version

HINT = "Name its columns with --customer and --time, or give --kind table for a row per thing."


def segment_file(
    table: str,
    path: str,
    kind: str | None,
    *,
    step: Given,
    columns: Given,
    reading: Given,
) -> pl.DataFrame:
    """Return one of the step's tables, and tell what was read and found."""
    checked = SegmentsStep.checked(kind="segments", input=path, **step)
    if problems := list(checked.idle_settings()):
        raise ConfigError(*problems)
    is_sales = columns and "entity" not in columns  # every other role is one of sales
    kind = kind or ("transactions" if is_sales else kind_of_rows(path, columns, reading))
    if kind not in ("table", "transactions"):
        raise ConfigError(f"Segments need a file of kind transactions or table, not {kind}.")
    with read_aloud(path, kind, columns, reading) as file:
        rows = file.version if kind == "table" else _customers(file, path)
        result = Job("segments", checked, {"input": rows}).run()
    print_summary(err, plain("segments", "bold"), result.summary)
    found = result.tables[table]
    assert isinstance(found, pl.DataFrame)
    return found


def _customers(file: Loaded, path: str) -> Version:
    step = FeaturesStep.checked(kind="features", input=path)
    if problems := list(step.problems({"input": file.source})):
        raise ConfigError(*problems, HINT)
    result = Job("customers", step, {"input": file.version}).run()
    print_summary(err, plain("features", "bold"), result.summary)
    return Store(file.version.root).commit("customers", step, "", {}, result)
