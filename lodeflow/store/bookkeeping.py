"""The tables `versions` and `runs`.

Manifests and run records never change, so a catalog copies their rows from the one before it, and
reads only the records that are new.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lodeflow.store import declarations
from lodeflow.store.database import Database, QueryError, literal, script
from lodeflow.store.declarations import comments, declared
from lodeflow.store.records import RunRecord, State, number_of
from lodeflow.store.store import Store
from lodeflow.store.version import Version

TABLES = {"versions": "main.versions", "runs": "main.runs", "layouts": "internal.layouts"}
SENTENCES = ("findings", "warnings", "notes")
Row = dict[str, Any]


def create_records(database: Database) -> None:
    for name, table in TABLES.items():
        view = declared(f"catalog/{name}")
        database.execute(";".join([script(f"catalog/{name}"), *comments("TABLE", table, view)]))


def fill_records(
    database: Database, store: Store, state: State, current: list[Version], earlier: Path | None
) -> None:
    _copy_earlier(database, state, earlier)
    ((folders, known_runs),) = database.rows(
        "SELECT (SELECT string_agg(folder, ' ') FROM known_versions), "
        "(SELECT coalesce(max(run), 0) FROM known_runs)"
    )
    unread = set(state.kept) - set((folders or "").split()) - set(state.current.values())
    versions = [*current, *map(store.version, unread)]
    runs = store.runs(state, last=state.last_run - known_runs)
    _add(database, "versions", map(_version_row, versions))
    _add(database, "layouts", map(_layout_row, versions))
    _add(database, "runs", (row for run in runs for row in _run_rows(run)))
    lists = {"kept": state.kept, "current": state.current.values(), "pinned": state.pins.values()}
    texts = {name: literal(" ".join(ids)) for name, ids in lists.items()}
    database.execute(script("catalog/fill_records", **texts))
    database.execute("".join(f"DROP TABLE known_{name};" for name in TABLES))


def _copy_earlier(database: Database, state: State, earlier: Path | None) -> None:
    """Make the temporary tables `known_<name>`, which stay empty if `earlier` cannot be read."""
    for name, table in TABLES.items():
        database.execute(f"CREATE TEMP TABLE known_{name} AS FROM {table}")
    if not earlier:
        return
    with suppress(QueryError):
        database.execute(f"ATTACH {literal(earlier)} AS earlier (READ_ONLY)")
        try:
            current = literal(" ".join(state.current.values()))
            database.execute(script("catalog/copy_records", current=current, run=state.last_run))
        finally:
            database.execute("DETACH earlier")


def _add(database: Database, name: str, rows: Iterable[Row]) -> None:
    types = {column: kind for column, (kind, _) in declared(f"catalog/{name}").columns.items()}
    database.execute(
        f"INSERT INTO known_{name} SELECT record.* "
        f"FROM (SELECT unnest(from_json($rows, {literal(json.dumps([types]))})) AS record)",
        {"rows": json.dumps(list(rows))},
    )


def _version_row(version: Version) -> Row:
    manifest = version.manifest
    fields = {"kind", "version", "created_at", "as_of", "parameters", "inputs"}
    return {
        **manifest.model_dump(mode="json", include=fields),
        "headline": manifest.summary.headline,
        # Not as lists: DuckDB 1.0 cannot read a stored column of lists that are all empty.
        **{name: "\n".join(getattr(manifest.summary, name)) or None for name in SENTENCES},
        "step": manifest.name,
        "defers_to": manifest.defers_to and number_of(manifest.defers_to),
        "folder": version.id,
    }


def _layout_row(version: Version) -> Row:
    """The same for most versions of a step, since it names files without their folder."""
    gathered = {view.name for view in declarations.views() if not view.is_of_sources}
    tables = {
        name: {"columns": table.columns, "files": [Path(file).name for file in table.files]}
        for name, table in version.manifest.tables.items()
        if name in gathered and not version.is_source
    }
    return {"folder": version.id, "tables": tables}


def _run_rows(run: RunRecord) -> list[Row]:
    shared = run.model_dump(mode="json", exclude={"outcomes"})
    return [
        shared | outcome.model_dump() | {"version": outcome.version and number_of(outcome.version)}
        for outcome in run.outcomes
    ]
