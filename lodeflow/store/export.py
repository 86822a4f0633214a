"""Copies of the warehouse's views that need neither the project nor Lodeflow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from lodeflow import progress
from lodeflow.errors import ConfigError
from lodeflow.store import files
from lodeflow.store.contents import contents, in_sql, resolve
from lodeflow.store.database import Database, QueryError, literal
from lodeflow.store.declarations import SCHEMAS, STORAGE, View, comments
from lodeflow.store.macros import create_macros
from lodeflow.store.rows import Rows
from lodeflow.store.warehouse import Warehouse
from lodeflow.store.writing import write_file

RECEIPT = ".lodeflow-export"  # lists the files of a folder that a later export may replace


class Exported(NamedTuple):
    view: str
    rows: int
    place: str  # its table, file or sheets


def export(
    warehouse: Warehouse, path: Path, format: str, names: list[str], *, history: bool
) -> list[Exported]:
    """Write the named views, or all, of one publication. `format` is duckdb, or a file's ending."""
    if path.resolve().is_relative_to(warehouse.root.resolve()):
        raise ConfigError(f"{path} is inside the project's data folder. Write it somewhere else.")
    with (
        warehouse.snapshot() as snapshot,
        snapshot.session() as database,
        TemporaryDirectory(prefix=".lodeflow-", dir=path.parent) as folder,
    ):
        present = contents(database)
        if not _count(database, "versions"):
            raise ConfigError("The project has no results yet. Type: lodeflow run")
        views, draft = _chosen(present, names, history=history), Path(folder, "draft")
        counts = {view.name: _count(database, view.name) for view in views}
        if format == "duckdb":
            _protect_own_tables(path, present)
            helpers = [] if names else [present["internal.customer_features"]]
            _write_database(database, draft, views + helpers)
            places = {name: name for name in counts}
        else:
            # An empty sheet or file is only clutter, unless it was asked for or would go stale.
            earlier = _written_before(path)
            wanted = [n for n in counts if names or counts[n] or f"{n}.{format}" in earlier]
            if format == "xlsx":
                places = _write_workbook(database, draft, wanted)
            else:
                places = _write_files(database, draft, wanted, path, format)
        if draft.is_file():
            files.move_into_place(draft, path)
    return [Exported(name, counts[name], place) for name, place in places.items()]


def _chosen(present: dict[str, View], names: list[str], *, history: bool) -> list[View]:
    chosen = [resolve(name, present) for name in names] or [
        name for name in present if not name.startswith(SCHEMAS)
    ]
    if history:
        chosen += [f"history.{name}" for name in chosen if f"history.{name}" in present]
    return [present[name] for name in dict.fromkeys(chosen)]


def _count(database: Database, name: str) -> int:
    return int(database.record(f"SELECT count(*) AS n FROM {in_sql(name)}")["n"])


@contextmanager
def _rows(database: Database, name: str) -> Iterator[Rows]:
    progress.report(name)
    with database.relation(f"FROM {in_sql(name)}") as rows:
        assert rows is not None
        yield rows


def _write_database(database: Database, path: Path, views: list[View]) -> None:
    database.execute(f"ATTACH {literal(path)} AS exported ({STORAGE}); USE exported")
    for view in views:
        progress.report(view.name)
        schema, table = view.name.rpartition(".")[0] or "main", in_sql(view.name)
        table = table if "." in view.name else f"main.{table}"
        statements = [
            f"CREATE SCHEMA IF NOT EXISTS {schema}",
            f"CREATE TABLE {table} AS FROM warehouse.{table}",
            *comments("TABLE", table, view),
        ]
        database.execute(";".join(statements))
    create_macros(database, [view.name for view in views])
    database.execute("USE warehouse; DETACH exported")


def _protect_own_tables(path: Path, present: dict[str, View]) -> None:
    """An earlier export may be replaced, but not a database in which someone keeps other work."""
    if not path.exists():
        return
    try:
        with Database(path) as existing:
            held = existing.rows(
                "SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL"
            )
            ours = {name for name, view in contents(existing).items() if view.comment}
    except QueryError as error:
        raise ConfigError(f"{path} exists, and is in use or no database: {error.cause}") from None
    for schema, table in held:
        name = table if schema == "main" else f"{schema}.{table}"
        if name not in ours or not (name in present or schema == "steps"):
            raise ConfigError(f'{path} holds "{name}", which would be lost. Name another file.')


def _write_workbook(database: Database, path: Path, names: list[str]) -> dict[str, str]:
    from lodeflow.store.sheets import Sheets

    places = {}
    with Sheets(path) as sheets:
        for name in names:
            with _rows(database, name) as rows:
                places[name] = ", ".join(sheets.add(name, rows))
    return places


def _write_files(
    database: Database, draft: Path, names: list[str], path: Path, format: str
) -> dict[str, str]:
    """Into the folder `path`, once all are whole; or one view into the file `path`."""
    is_one_file = path.suffix.lower() == f".{format}" and not path.is_dir()
    if is_one_file and len(names) > 1:
        raise ConfigError(
            f"A .{format} file holds one view. Name it, as in `lodeflow export rules -o {path}`, "
            f"or write a folder: `lodeflow export -o {path.with_suffix('')} --format {format}`."
        )
    if not is_one_file and path.is_file():
        raise ConfigError(f"{path} is a file. Name a folder for the {format} files.")
    places = {name: path if is_one_file else path / f"{name}.{format}" for name in names}
    earlier = _written_before(path)
    for place in places.values():
        if place.exists() and not is_one_file and place.name not in earlier:
            raise ConfigError(f"{place} is not from an earlier export. Name another folder.")
    draft.mkdir()
    for name in names:
        with _rows(database, name) as rows:
            write_file(rows, format, draft / name)
    if not is_one_file:
        listed = sorted(earlier | {place.name for place in places.values()})
        files.write_whole("\n".join(listed), path / RECEIPT, draft)
    for name, place in places.items():
        files.move_into_place(draft / name, place)
    return {name: str(place) for name, place in places.items()}


def _written_before(folder: Path) -> set[str]:
    receipt = folder / RECEIPT
    return set(receipt.read_text("utf-8").splitlines()) if receipt.is_file() else set()
