"""Finding the stored files that are no longer as they were written."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lodeflow.store import documents, files, shared
from lodeflow.store.layout import WAREHOUSE
from lodeflow.store.records import State, VersionId
from lodeflow.store.store import MANIFEST, Store

LOST = "lost"


class Damage(NamedTuple):
    path: Path
    problem: str
    checksum: str | None = None  # what the file should have


class Inspector:
    """Looks at versions, and reads a file that several of them share only once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._checksum = cache(files.checksum)
        self._ledger = cache(shared.read_ledger)

    @property
    def files_read(self) -> int:
        return self._checksum.cache_info().currsize

    def damage(self, id: VersionId, *, glance: bool = False) -> list[Damage]:
        """At a `glance`, only the files that steps read and that were touched later are read."""
        manifest = self._store.root / id / MANIFEST
        found = list(_document_damage(manifest))
        with suppress(documents.DamagedError):
            written = manifest.stat().st_mtime_ns if glance and not found else 0
            for path, checksum in self._checksums(id):
                if glance and shared.is_original(path):
                    continue
                try:
                    if checksum == LOST:
                        found.append(Damage(path, "its checksum is lost"))
                    elif path.stat().st_mtime_ns > written and self._checksum(path) != checksum:
                        found.append(Damage(path, "its content has changed", checksum))
                except (FileNotFoundError, NotADirectoryError):
                    found.append(Damage(path, "it is missing", checksum))
        return found

    def suspects(self, state: State) -> list[VersionId]:
        """The versions that a run should repair, found without reading the whole store."""
        in_use = {*state.current.values(), *state.loaded.values()}
        return [
            id
            for id in state.kept
            if id in state.damaged
            or (id in in_use and self.damage(id, glance=True))
            or not Path(f"{self._store.root}/{id}/{MANIFEST}").exists()
        ]

    def state_damage(self) -> Iterator[Damage]:
        """Its spare may lag behind, so the state only has to be readable."""
        path = self._store.state_path
        try:
            documents.parse(State, path.read_bytes(), path)
        except (FileNotFoundError, TypeError, ValueError):
            if documents.spare_of(path).exists():
                yield Damage(path, "it is missing or unreadable")

    def warehouse_damage(self) -> Iterator[Damage]:
        """Analysts may write to it, so it only has to be a database."""
        path = self._store.root / WAREHOUSE
        if self._store.state_path.exists() and not files.is_database(path):
            yield Damage(path, "it is missing or unreadable")

    def _checksums(self, id: VersionId) -> Iterator[tuple[Path, str]]:
        version, folder = self._store.version(id), self._store.root / id
        yield from ((folder / name, sum) for name, sum in version.manifest.checksums.items())
        if version.is_source:
            needed = shared.hashes_in(version.manifest.model_dump_json())
            ledger = self._ledger(folder.parent).items()
            known = {folder.parent / n: sum for n, sum in ledger if shared.hashes_in(n) & needed}
            tables = version.manifest.tables.values()
            paths = (self._store.root / file for table in tables for file in table.files)
            yield from ({path: LOST for path in paths if path.parent != folder} | known).items()


def _document_damage(path: Path) -> Iterator[Damage]:
    spare = documents.read_spare(path)
    if not path.is_file():
        yield Damage(path, "it is missing")
    elif spare is None:
        yield Damage(documents.spare_of(path), "it is missing or unreadable")
    elif spare != path.read_bytes():
        yield Damage(path, "its content has changed")
