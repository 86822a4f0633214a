"""The views over a store's files.

Each file in `sql/views` declares the columns of one view, which gathers the stored tables of its
name. So a new step kind brings its views along, and the store needs no edit.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lodeflow.store.database import (
    Database,
    identifier,
    literal,
    parquet_scan,
    script,
    script_names,
)
from lodeflow.store.records import State
from lodeflow.store.store import Store
from lodeflow.store.version import Version

Columns = dict[str, str]


def create_views(database: Database, store: Store, state: State) -> None:
    """Create everything that an analyst sees, in the database that is in use."""
    kept = [store.version(id) for id in state.kept]
    current = [version for version in kept if version.id in state.current.values()]
    statements = ["CREATE SCHEMA history", "CREATE SCHEMA steps"]
    for view, columns in _declared_views().items():
        if "source" in columns:
            selects = [
                _source_select(v, view, columns) for v in current if view in v.manifest.tables
            ]
            statements.append(_view(view, columns, selects))
        else:
            statements += [
                _view(f"{schema}{view}", columns, list(_result_selects(versions, view, columns)))
                for schema, versions in (("", current), ("history.", kept))
            ]
    for version in current:
        if not version.is_source or version.manifest.kind == "table":
            name = identifier(version.manifest.name)
            statements.append(f"CREATE VIEW steps.{name} AS {version.sql()}")
    statements += [script("catalog/selections", schema=schema) for schema in ("", "history.")]
    statements += map(script, script_names("macros"))
    statements.append(
        script("catalog/records", versions=_versions(kept, state), runs=_runs(store, state))
    )
    database.execute("BEGIN;\n" + ";\n".join(statements) + "\nCOMMIT")


def _declared_views() -> dict[str, Columns]:
    views: dict[str, Columns] = defaultdict(dict)
    with Database() as database:
        database.execute("\n".join(script(name) for name in script_names("views")))
        for view, column, kind in database.rows(script("catalog/columns")):
            views[view][column] = kind
    return views


def _view(name: str, columns: Columns, selects: list[str]) -> str:
    nothing = f"SELECT {_conform(columns, {})} WHERE false"
    return f"CREATE VIEW {name} AS\n" + "\nUNION ALL\n".join(selects or [nothing])


def _conform(declared: Columns, expressions: dict[str, str]) -> str:
    return ", ".join(
        f"CAST({expressions.get(name, 'NULL')} AS {kind}) AS {identifier(name)}"
        for name, kind in declared.items()
    )


def _source_select(version: Version, table: str, declared: Columns) -> str:
    stored = {name: identifier(name) for name in version.manifest.tables[table].columns}
    expressions = stored | {"source": literal(version.manifest.name)}
    return f"SELECT {_conform(declared, expressions)} FROM ({version.sql(table)})"


def _result_selects(versions: list[Version], table: str, declared: Columns) -> Iterator[str]:
    """One scan per set of column types, since a scan over mixed types would cast silently."""
    alike: dict[tuple[tuple[str, str], ...], list[Path]] = defaultdict(list)
    for version in versions:
        if stored := version.manifest.tables.get(table):
            alike[tuple(stored.columns.items())] += [version.root / file for file in stored.files]
    for columns, paths in alike.items():
        expressions = {name: identifier(name) for name, _ in columns}
        # The path of a result is .../<step>/<version>/<table>.parquet.
        expressions["step"] = "string_split(filename, '/')[-3]"
        expressions["version"] = "string_split(filename, '/')[-2]"
        scan = parquet_scan(paths, "filename = true")
        yield f"SELECT {_conform(declared, expressions)} FROM {scan}"


def _versions(kept: list[Version], state: State) -> str:
    fields = {"name", "kind", "version", "created_at", "parameters", "inputs"}
    rows = [
        version.manifest.model_dump(mode="json", include=fields)
        | {
            "is_current": version.id in state.current.values(),
            "headline": version.manifest.summary.headline,
        }
        for version in kept
    ]
    return literal(json.dumps(rows))


def _runs(store: Store, state: State) -> str:
    return literal(json.dumps([run.model_dump(mode="json") for run in store.runs(state)]))
