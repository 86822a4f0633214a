"""`lodeflow segment`: the segments of one file, with no project."""

from pathlib import Path
from typing import Any

import polars as pl

from lodeflow.cli.console import err, plain, showing_progress, tell
from lodeflow.cli.starter import as_yaml
from lodeflow.cli.summary import print_summary
from lodeflow.config.features import FeaturesStep
from lodeflow.config.segments import SegmentsStep
from lodeflow.config.sources import Reading
from lodeflow.errors import ConfigError
from lodeflow.ingest import inbox
from lodeflow.ingest.guess import guess_source
from lodeflow.one_off import Loaded, loaded
from lodeflow.steps.job import Job
from lodeflow.store.store import Store
from lodeflow.store.version import Version

HINT = "Name its columns with --customer and --time, or give --kind table for a row per thing."


def segment_file(
    table: str,
    path: str,
    kind: str | None,
    *,
    step: dict[str, Any],
    columns: dict[str, Any],
    reading: dict[str, Any],
) -> pl.DataFrame:
    """Return one of the step's tables, and tell what was read and found."""
    checked = SegmentsStep.checked(kind="segments", input=path, **step)
    if problems := list(checked.idle_settings()):
        raise ConfigError(*problems)
    if kind not in (None, "table", "transactions"):
        raise ConfigError(f"Segments need a file of kind transactions or table, not {kind}.")
    with showing_progress() as display:
        display.begin(path)
        with loaded(path, kind or _guess_kind(path, columns, reading), columns, reading) as file:
            print_summary(err, plain(file.source.kind, "bold"), file.version.manifest.summary)
            if set(roles := file.source.roles) - set(columns):
                named = {
                    role: names[0] if len(names) == 1 else names for role, names in roles.items()
                }
                tell(f"  Columns: {as_yaml(named)}", "dim")
            rows = file.version if file.source.kind == "table" else _customers(file, path)
            result = Job("segments", checked, {"input": rows}).run()
    print_summary(err, plain("segments", "bold"), result.summary)
    found = result.tables[table]
    assert isinstance(found, pl.DataFrame)
    return found


def _guess_kind(path: str, columns: dict[str, Any], reading: dict[str, Any]) -> str:
    """Whatever does not look like sales is a table."""
    if columns:
        return "table" if "entity" in columns else "transactions"
    settings = Reading.checked(**{k: v for k, v in reading.items() if k in Reading.model_fields})
    found = inbox.find_files(Path.cwd(), path)
    is_sales = found and guess_source(found[0], settings, None, {})["kind"] == "transactions"
    return "transactions" if is_sales else "table"


def _customers(file: Loaded, path: str) -> Version:
    step = FeaturesStep.checked(kind="features", input=path)
    if problems := list(step.problems({"input": file.source})):
        raise ConfigError(*problems, HINT)
    result = Job("customers", step, {"input": file.version}).run()
    print_summary(err, plain("features", "bold"), result.summary)
    return Store(file.version.root).commit("customers", step, "", {}, result)
