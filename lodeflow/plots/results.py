"""A project's published results, as the figures read them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from os import PathLike
from typing import Any

import polars as pl

from lodeflow.config.location import project_folder
from lodeflow.errors import ConfigError, LodeflowError, suggest
from lodeflow.project import Project
from lodeflow.store import history
from lodeflow.store.database import Database, script
from lodeflow.store.declarations import AND_SIGN, views
from lodeflow.store.records import Manifest, VersionId
from lodeflow.store.store import Store
from lodeflow.store.version import Version
from lodeflow.store.views import view_of

ANSWERS_KEPT = 64  # of each version
SOURCE_VERSIONS = 60  # offered, since each one's manifest lists all of its files


class Results:
    """What is published at the moment of making. It never writes, and threads may share it."""

    def __init__(self, project: str | PathLike[str] = ".") -> None:
        self.folder = project_folder(project)
        self.store = Store.of_project(self.folder)
        self.state = self.store.state()
        self.database = Database()
        self._opened: dict[VersionId, StepResult] = {}

    def step(self, name: str, version: int | None = None) -> "StepResult":
        """A step's current version, or a kept one."""
        if name not in self.state.current:
            raise ConfigError(f'"{name}" has no result. {suggest(name, self.state.current)}')
        return self.open(history.numbered(self.state, name, version))

    def current(self, *kinds: str) -> list["StepResult"]:
        """The current versions of these kinds, or of all, in the order of lodeflow.yaml."""
        every = (self.open(self.state.current[name]) for name in self._names)
        return [result for result in every if not kinds or result.manifest.kind in kinds]

    @cached_property
    def _names(self) -> list[str]:
        written: list[str] = []
        with suppress(LodeflowError, OSError):  # Broken settings must not hide the results.
            written = [name for name in Project(self.folder).nodes if name in self.state.current]
        return list(dict.fromkeys([*written, *self.state.current]))

    def versions(self, name: str) -> list["StepResult"]:
        """A step's kept versions of its present kind, oldest data first."""
        current = self.open(self.state.current[name])
        sound = [id for id in self.state.versions_of(name) if id not in self.state.damaged]
        latest = sound[-SOURCE_VERSIONS:] if current.version.is_source else sound
        kept, kind = {*map(self.open, latest), current}, current.manifest.kind
        alike = [result for result in kept if result.manifest.kind == kind]
        return sorted(alike, key=lambda result: result.place)

    def open(self, id: VersionId) -> "StepResult":
        if id not in self._opened:
            self._opened.setdefault(id, StepResult(self, self.store.version(id)))
        return self._opened[id]


class StepResult:
    """One version of one step."""

    def __init__(self, results: Results, version: Version) -> None:
        self.results, self.version = results, version
        self.manifest: Manifest = version.manifest
        self.name, self.number = version.manifest.name, version.manifest.version
        self.day = self.manifest.as_of or self.manifest.created_at.date()
        self.place = self.day, self.number  # among its step's versions
        self._remembered = lru_cache(ANSWERS_KEPT)(self.fetch)

    def ask(self, query: str, /, **parameters: Any) -> pl.DataFrame:
        """The small answer to SQL from `script`. Lists among the parameters come as tuples."""
        return self._remembered(query, **parameters)

    def fetch(self, query: str, /, **parameters: Any) -> pl.DataFrame:
        """An answer that may be too large to remember."""
        given = {k: list(v) if isinstance(v, tuple) else v for k, v in parameters.items()}
        with self.results.database.session() as session:
            return session.frame(query, given or None)

    def script(self, name: str, /, **fragments: object) -> str:
        """A file of `sql/dashboard`, in which `{{ table }}` is a table of this version."""
        return script(f"dashboard/{name}", **self._scans | fragments)

    def scan(self, table: str) -> str:
        """A stored table, in the columns of its view if it has one."""
        return self._scans[table]

    @cached_property
    def _scans(self) -> dict[str, str]:
        known, version = {view.name: view for view in views()}, self.version
        return {
            name: f"({view_of(version, known[name]) if name in known else version.sql(name)})"
            for name in self.manifest.tables
        }

    def table(self, name: str) -> pl.DataFrame:
        """The whole of a small table, or nothing if the version lacks it."""
        has_it = name in self.manifest.tables
        return self.ask(f"FROM {self.scan(name)}") if has_it else pl.DataFrame()

    def input(self, role: str = "input") -> "StepResult":
        return self.results.open(self.manifest.inputs[role])

    def history(self, most: int) -> list["StepResult"]:
        """The step's last few versions up to this one, oldest first."""
        kept = self.results.versions(self.name)
        return [*(old for old in kept if old.place < self.place), self][-most:]

    def previous(self) -> "StepResult | None":
        """The version that changes are measured from, if it is of the same kind."""
        id = history.before(self.results.store, self.results.state, self.version.id)
        old = self.results.open(id) if id else None
        return old if old and old.manifest.kind == self.manifest.kind else None

    @cached_property
    def groups(self) -> list[str]:
        """The values by which a mining step was split, largest result first."""
        if "group_key" not in self.version.columns:
            return []
        query = self.script("groups", patterns=self.scan(self.manifest.main_table))
        return self.ask(query)["group_key"].to_list()

    def group(self, key: str | None) -> str | None:
        """The group that is meant where none is named."""
        return self.groups[0] if key is None and self.groups else key

    @cached_property
    def labels(self) -> dict[str, str]:
        """The name for people of each item that a mining step found."""
        return dict(self.table("item_labels")["item", "label"].rows())

    def label(self, items: Iterable[str]) -> str:
        return AND_SIGN.join(self.labels.get(item, item) for item in items)

    def search(self, typed: str) -> dict[str, tuple[str, ...]]:
        """The parameters of `search.sql`."""
        code = typed.strip().casefold()
        codes = tuple(item for item in self.labels if item.casefold() == code) if code else ()
        return {"words": tuple(typed.split()), "codes": codes}
