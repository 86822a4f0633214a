"""Querying a project from Python."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

from lodeflow.config.location import DATA, project_folder
from lodeflow.store import readers_copy
from lodeflow.store.database import Database, Parameters, QueryError, literal
from lodeflow.store.layout import STATE

if TYPE_CHECKING:
    import polars as pl


class Snapshot:
    """One publication, whatever runs meanwhile. Several threads may query it at once."""

    def __init__(self, root: Path) -> None:
        self._database = Database()
        try:
            self._database.execute(f"ATTACH {literal(_copy_of(root))} AS warehouse (READ_ONLY)")
        except QueryError:
            # The copy is gone or damaged, the project has moved, or a run is publishing just now.
            self._build(root)

    def sql(self, query: str, parameters: Parameters = None) -> "pl.DataFrame":
        """Run a query, in which `$name` stands for one of `parameters`."""
        with self.session() as database:
            return database.frame(query, parameters)

    @contextmanager
    def session(self) -> Iterator[Database]:
        with self._database.session() as database:
            database.execute("USE warehouse")
            yield database

    def close(self) -> None:
        self._database.__exit__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _build(self, root: Path) -> None:
        from lodeflow.store.store import Store
        from lodeflow.store.views import create_blank, fill

        store = Store(root)
        state = store.state()
        self._database.execute("ATTACH ':memory:' AS warehouse; USE warehouse")
        create_blank(self._database)
        fill(self._database, store, state, readers_copy.latest(root))


class Warehouse:
    """The views of `data/warehouse.duckdb`, whoever may hold that file open."""

    def __init__(self, folder: Path) -> None:
        self.root = folder / DATA

    def snapshot(self) -> Snapshot:
        """Hold on to what is published now, for many queries."""
        return Snapshot(self.root)

    def stamp(self) -> str:
        """Text that changes with each publication."""
        return _copy_of(self.root).stem

    def sql(self, query: str, parameters: Parameters = None) -> "pl.DataFrame":
        """Run a query on what is published now. `$name` stands for one of `parameters`."""
        with self.snapshot() as snapshot:
            return snapshot.sql(query, parameters)

    def recommend(self, basket: Iterable[object]) -> "pl.DataFrame":
        """What else a basket is likely to want, by the current rules."""
        from lodeflow.store.advice import as_basket

        return self.sql("FROM recommend($basket::JSON)", {"basket": as_basket(basket)})

    def next_items(self, history: Iterable[object]) -> "pl.DataFrame":
        """What is likely to follow a history, by the current sequential rules."""
        from lodeflow.store.advice import as_history

        return self.sql("FROM next_items($history::JSON)", {"history": as_history(history)})


def open(project: str | PathLike[str] = ".") -> Warehouse:
    """Open the project in a folder."""
    return Warehouse(project_folder(project))


def _copy_of(root: Path) -> Path:
    state = b""
    with suppress(OSError):  # Then there is no such copy, and the store says why.
        state = (root / STATE).read_bytes()
    return readers_copy.path_for(root, state)
