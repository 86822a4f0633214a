"""The views over a store's files.

A view takes its rows from a macro of the schema `internal`. So the views and their comments are the
same for every project, and a publication replaces only those macros.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path
from typing import NamedTuple

from lodeflow.store import declarations
from lodeflow.store.bookkeeping import create_records, fill_records
from lodeflow.store.database import Database, QueryError, identifier, literal, script
from lodeflow.store.declarations import AND_SIGN, THEN_SIGN, Column, View, comments, declared
from lodeflow.store.macros import create_macros, note_version_numbers
from lodeflow.store.records import State
from lodeflow.store.store import Store
from lodeflow.store.version import Version

BETWEEN_PATHS = "/./"  # no resolved path holds it


class _Filled(NamedTuple):
    """A view, and the queries whose rows it gathers."""

    schema: str
    view: View
    selects: list[str]


def create_blank(database: Database) -> None:
    """Create the warehouse of a project with no results, in the database that is in use."""
    database.execute("CREATE SCHEMA history; CREATE SCHEMA steps; CREATE SCHEMA internal")
    create_records(database)
    results = [view for view in declarations.views() if not view.is_of_sources]
    statements = [
        *_creating("main", declarations.views()),
        *_creating("history", results),
        *_creating("internal", [declared("catalog/customer_features")]),
    ]
    _execute(database, statements)
    create_macros(database)


def fill(database: Database, store: Store, state: State, earlier: Path | None) -> None:
    """Make a blank warehouse show `state`. An `earlier` catalog spares reading the old records."""
    current = [store.version(id) for _, id in sorted(state.current.items())]
    fill_records(database, store, state, current, earlier)
    note_version_numbers(database)
    steps, history = list(_step_views(current)), _history_views(database, store.root, state)
    _execute(database, _creating("steps", [step.view for step in steps]))
    _fill(database, [*_current_views(current), *history, *steps, _features(current)])


def create_input_views(database: Database, inputs: Collection[Version]) -> None:
    """Only what these versions feed, so that nothing else passes for an empty view."""
    fed = [filled for filled in _current_views(inputs) if filled.selects]
    steps = list(_step_views(inputs))
    statements = [
        "CREATE SCHEMA steps; CREATE SCHEMA internal",
        *_creating("main", [filled.view for filled in fed]),
        *_creating("steps", [step.view for step in steps]),
    ]
    _execute(database, statements)
    _fill(database, [*fed, *steps])
    create_macros(database, [filled.view.name for filled in fed])


def view_of(version: Version, view: View) -> str:
    """A query for one version's rows in the columns of a view."""
    manifest = version.manifest
    values = _stored(manifest.tables[view.name].columns)
    values["source" if version.is_source else "step"] = literal(manifest.name)
    values["version"] = str(manifest.version)
    return f"{_select(view, values)} FROM ({version.sql(view.name)})"


def _execute(database: Database, statements: Iterable[str]) -> None:
    database.execute(";\n".join(["BEGIN", *statements, "COMMIT"]))


def _creating(schema: str, views: list[View]) -> Iterator[str]:
    """These views with no rows, and the selections from them."""
    for view in views:
        name, rows = f"{schema}.{identifier(view.name)}", _rows_of(schema, view)
        yield f"CREATE MACRO {rows} AS TABLE {_select(view, {})} WHERE false"
        yield f"CREATE VIEW {name} AS FROM {rows}"
        yield from comments("VIEW", name, view)
    for selection in declarations.selections():
        if selection.base in views:
            name = f"{schema}.{selection.view.name}"
            yield f"CREATE VIEW {name} AS {script(selection.script, schema=f'{schema}.')}"
            yield from comments("VIEW", name, selection.view)


def _fill(database: Database, views: list[_Filled]) -> None:
    for schema, view, selects in (filled for filled in views if filled.selects):
        replace = f"CREATE OR REPLACE MACRO {_rows_of(schema, view)} AS TABLE\n"
        try:
            database.execute(replace + "\nUNION ALL\n".join(selects))
        except QueryError as error:
            # A damaged file stops the queries of its view, and no publication.
            message = literal(f"{error.cause} `lodeflow verify` says what can be done.")
            database.execute(f"{replace}{_select(view, {})} WHERE error({message})")


def _rows_of(schema: str, view: View) -> str:
    return f"internal.{identifier(f'{schema}_{view.name}')}()"


def _current_views(versions: Collection[Version]) -> Iterator[_Filled]:
    for view in declarations.views():
        feeding = [
            version
            for version in versions
            if view.name in version.manifest.tables and version.is_source == view.is_of_sources
        ]
        yield _Filled("main", view, [view_of(version, view) for version in feeding])


def _history_views(database: Database, root: Path, state: State) -> Iterator[_Filled]:
    """One scan per step and set of column types, since a scan over mixed types casts silently."""
    views = {view.name: view for view in declarations.views() if not view.is_of_sources}
    selects: dict[str, list[str]] = defaultdict(list)
    layouts = database.rows(script("catalog/history_layouts"), {"damaged": " ".join(state.damaged)})
    for step, tables, numbers in layouts:
        for name, table in json.loads(tables).items():
            # The path of a result is .../<step>/<version>/<file>.
            values = {"step": literal(step), "version": "string_split(filename, '/')[-2]"}
            selects[name] += [
                f"{_select(views[name], _stored(table['columns']) | values)} "
                f"FROM {_scan(root / 'artifacts' / step, numbers, file)}"
                for file in table["files"]
            ]
    return (_Filled("history", view, selects[name]) for name, view in views.items())


def _scan(home: Path, numbers: str, file: str) -> str:
    """One file of each version. A list of the paths would be slow for every client to load."""
    before, after = escape(f"{home}/"), escape(f"/{file}")
    between = f"replace({literal(numbers)}, ',', {literal(after + BETWEEN_PATHS + before)})"
    joined = f"{literal(before)} || {between} || {literal(after)}"
    paths = f"string_split({joined}, '{BETWEEN_PATHS}')"
    return f"read_parquet({paths}, hive_partitioning = false, filename = true)"


def _step_views(versions: Iterable[Version]) -> Iterator[_Filled]:
    known = {view.name: view for view in [*declarations.views(), declared("catalog/features")]}
    for version in versions:
        manifest = version.manifest
        if version.is_source and manifest.kind != "table":
            continue
        like = known.get(manifest.main_table, View("", "", {}))
        columns = {
            name: Column(kind, _comment_on(name, like)) for name, kind in version.columns.items()
        }
        role = "source" if version.is_source else "step"
        comment = f"The {manifest.kind} {role} {manifest.name}, in its own types. {like.comment}"
        yield _Filled("steps", View(manifest.name, comment.strip(), columns), [version.sql()])


def _comment_on(name: str, view: View) -> str:
    return next((c.comment for like, c in view.columns.items() if fnmatchcase(name, like)), "")


def _features(versions: Iterable[Version]) -> _Filled:
    view, selects = declared("catalog/customer_features"), []
    for version in versions:
        manifest = version.manifest
        if manifest.kind == "features" and not manifest.parameters["label"]:
            pairs = ", ".join(
                f"[{literal(name)}, ({_rounded(identifier(name), kind)})::VARCHAR]"
                for name, kind in manifest.tables["features"].columns.items()
                if name != "entity"
            )
            values = {"step": literal(manifest.name), "entity": "entity", "pairs": f"[{pairs}]"}
            selects.append(f"{_select(view, values)} FROM ({version.sql()})")
    return _Filled("internal", view, selects)


def _rounded(value: str, kind: str) -> str:
    return f"round({value}::DOUBLE, 4)" if kind.startswith(("DOUBLE", "DECIMAL")) else value


def _stored(columns: Mapping[str, str]) -> dict[str, str]:
    """The stored columns. A list that has no stored text has no labels, and so reads as it is."""
    texts = {
        f"{name}_text": _in_words(identifier(name), kind)
        for name, kind in columns.items()
        if kind.endswith("[]")
    }
    return texts | {name: identifier(name) for name in columns}


def _in_words(items: str, kind: str) -> str:
    if kind.endswith("[][]"):
        elements = f"list_transform({items}, lambda element: {_in_words('element', '[]')})"
        return f"list_aggregate({elements}, 'string_agg', '{THEN_SIGN}')"
    return f"list_aggregate({items}::VARCHAR[], 'string_agg', '{AND_SIGN}')"


def _select(view: View, values: Mapping[str, str]) -> str:
    return "SELECT " + ", ".join(
        f"CAST({values.get(name, 'NULL')} AS {column.type}) AS {identifier(name)}"
        for name, column in view.columns.items()
    )
