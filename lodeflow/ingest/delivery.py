"""What a source has on offer now, and what is wrong with it, before any row is loaded."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import cached_property, partial
from glob import has_magic
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from lodeflow.config.mining_steps import CALENDAR, Scope
from lodeflow.config.sources import ImageSource, ItemSource, Source
from lodeflow.errors import InputError, nearest, suggest
from lodeflow.ingest import databases, inbox
from lodeflow.ingest.exposure import column_names, where_problem
from lodeflow.ingest.grid import Grid, key
from lodeflow.ingest.items import read_products
from lodeflow.ingest.readers import Roles, read_source_file
from lodeflow.ingest.staging import extras_of
from lodeflow.ingest.text import File
from lodeflow.store import files
from lodeflow.store.store import Store
from lodeflow.store.version import Version
from lodeflow.wording import listed

REVISION = 2  # raise it when a change to the code changes what is loaded
FILES_REPORTED = 3


@dataclass
class Delivery:
    """A source's files as they stand, beside its current version."""

    project: Path
    store: Store
    name: str
    source: Source
    previous: Version | None
    checksums: inbox.Checksums
    keeps_originals: bool = True
    _has_headers: bool = False

    @cached_property
    def home(self) -> Path:
        return self.store.home(self.name, self.source)

    @cached_property
    def details(self) -> dict[str, Any]:
        """What the current version noted about its load."""
        return self.previous.manifest.details if self.previous else {}

    @cached_property
    def products_file(self) -> File | None:
        products = self.source.products if isinstance(self.source, ItemSource) else None
        found = inbox.find_files(self.project, products.path) if products else []
        if len(found) > 1:
            raise InputError(f"products.path: it must be one file, and {len(found)} match.")
        return found[0] if found else None

    @cached_property
    def present(self) -> list[File]:
        found = inbox.find_files(self.project, self.source.path) if self.source.path else []
        return [
            file for file in found if file != self.products_file and not self._is_ignored(file.name)
        ]

    @cached_property
    def finished(self) -> dict[File, str]:
        """The checksums of the files, the product table too, that nobody is still writing."""
        return self.checksums.of_finished([*self.present, *filter(None, [self.products_file])])

    @cached_property
    def arrivals(self) -> dict[File, str]:
        """The finished files that are new or changed."""
        held = self.details.get("files", {})
        changed = (
            file
            for file in self.present
            if self.finished.get(file) not in (None, held.get(file.name))
        )
        return {file: self.finished[file] for file in changed}

    @cached_property
    def checksum_of_all(self) -> str:
        return files.fingerprint(
            [(file.name, checksum) for file, checksum in self.finished.items()]
        )

    @property
    def settings_changed(self) -> bool:
        return self.previous is None or (
            self.previous.manifest.parameters != self.source.model_dump(mode="json")
            or self.details["revision"] != REVISION
        )

    def is_set_aside(self, name: str) -> bool:
        """Whether the rows of a loaded file no longer count. One that merely left keeps them."""
        if self.source.path is None:
            return name != (self.source.table or "query")
        is_left_out = (self.project / name).exists() and not inbox.would_find(
            self.project, self.source.path, name
        )
        return (
            is_left_out
            or name == (self.products_file and self.products_file.name)
            or self._is_ignored(name)
        )

    def _is_ignored(self, name: str) -> bool:
        return any(self._covers(pattern, name) for pattern in getattr(self.source, "ignore", ()))

    def _covers(self, pattern: str, name: str) -> bool:
        """A bare name stands for a file in any folder."""
        bare = Path(name).name
        return (
            bare == pattern
            or fnmatch(bare, pattern)
            or inbox.would_find(self.project, pattern, name)
        )

    def idle_ignores(self, set_aside: Iterable[str]) -> Iterator[str]:
        """A note on each name under `ignore` that no file has, when the settings are new."""
        patterns = getattr(self.source, "ignore", ()) if self.settings_changed else ()
        found = inbox.find_files(self.project, str(self.source.path)) if patterns else []
        names = [*set_aside, *self.details.get("files", ()), *(file.name for file in found)]
        for pattern in patterns:
            if not (has_magic(pattern) or any(self._covers(pattern, name) for name in names)):
                yield f'ignore: there is no file "{pattern}". {suggest(pattern, names)}'

    def reason(self) -> str | None:
        """Why the source is due, or None if it is not."""
        if self.previous is None:
            return "never loaded"
        if self.settings_changed:
            return "its settings changed"
        if self.source.database:
            return "a database is read at every run"
        if isinstance(self.source, ImageSource):
            ((_, held),) = self.details["deliveries"]
            return None if held == self.checksum_of_all else "its pictures changed"
        if self.arrivals:
            return f"new or changed files: {len(self.arrivals):,}"
        if self.source.mirrors and set(self.details["files"]) - {
            file.name for file in self.present
        }:
            return "files are gone"
        file = self.products_file
        if file in self.finished and [file.name, self.finished[file]] != self.details["products"]:
            return "the product table changed"
        return None

    def problems(self) -> list[str]:
        """The wrong paths and columns, each beginning with the setting."""
        try:
            return list(self._problems()) if self.reason() else []
        except InputError as error:
            return [str(error) if str(error).startswith("products.") else f"path: {error}"]

    def _problems(self) -> Iterator[str]:
        source = self.source
        if source.path and not self.present and (source.mirrors or not self._holds_files()):
            yield f"path: {inbox.no_file_message(self.project, source.path)}"
        if isinstance(source, ImageSource):
            return
        found: list[list[str]] = []
        with TemporaryDirectory() as folder:
            for setting, read in self._readers(Path(folder)):
                found.append(list(_column_problems(setting, read, "columns", self._extras)))
        self._has_headers = bool(found)
        flawed = [problems for problems in found if problems]
        yield from (problem for problems in flawed[:FILES_REPORTED] for problem in problems)
        if len(flawed) > FILES_REPORTED:
            yield f"path: {len(flawed) - FILES_REPORTED:,} more files have such mistakes."
        if isinstance(source, ItemSource):
            yield from self._product_problems(source)
            if source.where and (found or self.previous):
                yield from self._where_problems(source, source.where)

    def scope_problems(self, scope: Scope) -> Iterator[str]:
        """What a mining step asks of this source and cannot have. Call `problems` first."""
        source = self.source
        if not isinstance(source, ItemSource) or not (self._has_headers or self.previous):
            return
        if scope.where:
            yield from self._where_problems(source, scope.where)
        names = column_names(source, self._extras) if scope.by else []
        periods = list(CALENDAR) if "time" in source.roles else []
        for name in scope.by:
            if name not in periods and key(name) not in map(key, names):
                yield f'by: there is no column "{name}". {suggest(name, [*names, *periods])}'

    def _where_problems(self, source: ItemSource, where: str) -> Iterator[str]:
        if cause := where_problem(source, self._extras, where):
            yield f"where: {cause}"

    @cached_property
    def _extras(self) -> dict[str, str]:
        """The columns without a role, as far as the files checked so far show."""
        return dict(self.details.get("extras", {}))

    def _holds_files(self) -> bool:
        names = (name for name, _ in self.details.get("deliveries", ()))
        return any(inbox.would_find(self.project, str(self.source.path), name) for name in names)

    def _readers(self, folder: Path) -> Iterator[tuple[str, Callable[[], tuple[Grid, Roles]]]]:
        if self.source.database:
            export = partial(
                databases.export,
                self.project,
                self.source,
                folder,
                header_only=bool(self.source.columns),
            )
            yield "database", lambda: read_source_file(export(), self.source)
        unread = self.finished if self.settings_changed else self.arrivals
        for file in self.present:
            if file in unread:
                yield "path", partial(read_source_file, file, self.source)

    def _product_problems(self, source: ItemSource) -> Iterator[str]:
        products, file = source.products, self.products_file
        if products and file and file in self.finished:
            yield from _column_problems(
                "products.path",
                lambda: (read_products(file, products), products.by_role()),
                "products",
                {},
            )
        elif products and not file:
            name, _ = self.details.get("products") or ("", None)
            if not inbox.would_find(self.project, products.path, name):
                yield f"products.path: {inbox.no_file_message(self.project, products.path)}"


def _column_problems(
    setting: str, read: Callable[[], tuple[Grid, Roles]], section: str, extras: dict[str, str]
) -> Iterator[str]:
    """Also adds the columns without a role to `extras`."""
    try:
        grid, roles = read()
    except InputError as error:
        yield f"{setting}: {error}"
        return
    found, problems = {}, []
    for role, names in roles.items():
        try:
            found[role] = tuple(grid.names[grid.place(name)] for name in names)
        except InputError as error:
            problems.append(f"{section}.{role}: {error}")
    have = set(map(key, grid.names))
    wanted = list(dict.fromkeys(name for names in roles.values() for name in names))
    lacking = [name for name in wanted if key(name) not in have and not nearest(name, grid.names)]
    if setting == "path" and len(lacking) > max(2, len(wanted) / 2):
        problems = [
            f"path: {grid.file.name} lacks the columns {listed(lacking)}. If it does not belong to "
            f"this source, remove it or list it under `ignore`. Or else mend `columns`. "
            f"{suggest('', filter(None, grid.names))}"
        ]
    yield from problems
    for stored, place in extras_of(grid, found).items():
        extras.setdefault(stored, grid.names[place])
