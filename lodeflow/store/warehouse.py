"""Querying a project from Python."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from lodeflow.config.location import project_folder
from lodeflow.store.database import Database
from lodeflow.store.store import Store
from lodeflow.store.views import create_views

if TYPE_CHECKING:
    import polars as pl


class Warehouse:
    """The views of `data/warehouse.duckdb`, whoever may hold that file open."""

    def __init__(self, folder: Path) -> None:
        self._store = Store(folder / "data")

    def sql(self, query: str) -> "pl.DataFrame":
        """Run a query on what is published now. Nothing that it creates is kept."""
        with Database() as database:
            create_views(database, self._store, self._store.state())
            return database.frame(query)

    def recommend(self, basket: Iterable[object]) -> "pl.DataFrame":
        """What else a basket is likely to want, by the current rules."""
        from lodeflow.store.advice import recommend

        found: pl.DataFrame = recommend(self.sql("FROM rules"), basket)
        return found

    def next_items(self, history: Iterable[object]) -> "pl.DataFrame":
        """What is likely to follow a history, by the current sequential rules."""
        from lodeflow.store.advice import next_items

        found: pl.DataFrame = next_items(self.sql("FROM sequence_rules"), history)
        return found


def open(project: str | PathLike[str] = ".") -> Warehouse:
    """Open the project in a folder."""
    return Warehouse(project_folder(project))
