"""A project's `data/` folder: versions, run records, and the state that says what is current."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Self

from lodeflow import __version__, progress
from lodeflow.config.location import DATA
from lodeflow.config.sources import Source
from lodeflow.config.steps import Node
from lodeflow.store import documents, files, layout, shared
from lodeflow.store.database import for_a_glance
from lodeflow.store.records import (
    Manifest,
    RunRecord,
    State,
    StoredTable,
    VersionId,
    now,
    number_of,
)
from lodeflow.store.result import Query, Result
from lodeflow.store.version import Version, table_sql

WAITING = "Waiting for another run of this project"
MANIFEST = "manifest.json"
MANIFEST_HEAD = 512  # bytes, within which the fingerprint stands


class Store:
    """Anyone may read at any time. Writers hold `lock()`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / layout.SCRATCH
        self.state_path = root / layout.STATE

    @classmethod
    def of_project(cls, folder: Path) -> Self:
        return cls(folder / DATA)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock of a process that dies."""
        from filelock import FileLock, Timeout  # its asyncio would slow every reader's start

        self.state()  # a store of a newer format is refused before anything is touched
        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / layout.LOCK)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress.listener().begin(WAITING)
            lock.acquire()
            progress.listener().end(WAITING, "done")
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            lock.release()

    def state(self) -> State:
        if self.state_path.exists() or documents.spare_of(self.state_path).exists():
            return documents.read(State, self.state_path)
        if self._record_of(2).exists():  # the first run may have died before its state
            raise documents.DamagedError(f"{self.state_path} is missing. Restore it from a backup.")
        return State()

    def runs(self, state: State, last: int | None = None) -> list[RunRecord]:
        """The readable records of all runs, or of the `last` few."""
        records = []
        for number in range(1, state.last_run + 1)[-(last or 0) :]:
            with suppress(documents.DamagedError):
                records.append(documents.read(RunRecord, self._record_of(number)))
        return records

    def save(self, state: State, run: RunRecord | None = None) -> None:
        """Make `state` the published one, and record the run that led to it."""
        if run:
            files.write_whole(documents.encode(run), self._record_of(run.run), self.scratch)
        content = documents.encode(state)
        files.write_whole(content, self.state_path, self.scratch)
        spare = documents.spare_of(self.state_path)
        files.write_whole(documents.as_spare(content), spare, self.scratch)

    def version(self, id: VersionId) -> Version:
        path = self.root / id / MANIFEST
        changed = path.stat().st_ctime_ns if path.exists() else None
        read = _manifest if changed else _manifest.__wrapped__
        return Version(self.root, id, read(path, changed))

    def ids_in(self, home: Path) -> list[VersionId]:
        """The versions in a source's or step's folder, published or not, newest first."""
        numbers = [int(path.name) for path in home.glob("*") if path.name.isdecimal()]
        prefix = self._id(home)
        return [f"{prefix}/{number}" for number in sorted(numbers, reverse=True)]

    def checkpoints(self, name: str) -> Path:
        """Where a step keeps unfinished work, in a folder per fingerprint."""
        return self.root / layout.CHECKPOINTS / name

    def home(self, name: str, node: Node) -> Path:
        """The folder that holds the versions of a source or step."""
        return self.root / (layout.LOADS if isinstance(node, Source) else layout.ARTIFACTS) / name

    def find(self, name: str, node: Node, fingerprint: str) -> Version | None:
        """The version with this fingerprint, if there is one."""
        for id in self.ids_in(self.home(name, node)):
            with suppress(FileNotFoundError), (self.root / id / MANIFEST).open("rb") as manifest:
                is_match = f'"{fingerprint}"'.encode() in manifest.read(MANIFEST_HEAD)
                if is_match and id not in self.state().retired:
                    return self.version(id)
        return None

    def commit(
        self,
        name: str,
        node: Node,
        fingerprint: str,
        inputs: Mapping[str, VersionId],
        result: Result,
        *,
        as_of: date | None = None,
        follows: VersionId | None = None,
    ) -> Version:
        """Store a result as the next version. It is not current until a state names it."""
        home = self.home(name, node)
        retired = [id for id in self.state().retired if (self.root / id).parent == home]
        number = max(map(number_of, [*self.ids_in(home), *retired]), default=0) + 1
        shared.enter_new_files(home, self.scratch)
        id = self._id(home / str(number))
        with files.draft(self.scratch) as folder:
            tables = self._write_tables(result, folder, id)
            for file, content in result.files.items():
                (folder / file).write_bytes(content)
            manifest = Manifest(
                name=name,
                kind=node.kind,
                version=number,
                created_at=now(),
                code_version=__version__,
                fingerprint=fingerprint,
                parameters=node.model_dump(mode="json"),
                inputs=dict(inputs),
                main_table=next(iter(result.tables)),
                tables=tables,
                checksums={path.name: files.checksum(path) for path in sorted(folder.iterdir())},
                details=result.details,
                summary=result.summary,
                as_of=as_of,
                defers_to=result.defers_to,
                follows=follows,
            )
            content = documents.encode(manifest)
            documents.spare_of(folder / MANIFEST).write_bytes(documents.as_spare(content))
            (folder / MANIFEST).write_bytes(content)
            files.move_into_place(folder, self.root / id)
        return Version(self.root, id, manifest)

    def _write_tables(self, result: Result, folder: Path, id: VersionId) -> dict[str, StoredTable]:
        drafted: dict[str, StoredTable] = {}
        for name, table in result.tables.items():
            if isinstance(table, Query):
                drafted[name] = StoredTable(columns={}, query=table.sql)
            elif isinstance(table, list):
                drafted[name] = StoredTable(columns={}, files=[self._id(path) for path in table])
            else:
                path = folder / f"{name}.parquet"
                if isinstance(table, Path):
                    shutil.move(table, path)
                else:
                    with path.open("wb") as file:
                        table.write_parquet(file, compression="snappy")
                drafted[name] = StoredTable(columns={}, files=[self._id(path)])
        with for_a_glance() as database:
            columns = {
                name: database.columns(table_sql(self.root, drafted, name)) for name in drafted
            }
        return {
            name: StoredTable(
                columns=columns[name],
                files=[file.replace(self._id(folder), id) for file in table.files],
                query=table.query,
            )
            for name, table in drafted.items()
        }

    def _record_of(self, run: int) -> Path:
        return self.root / layout.RUNS / f"{run}.json"

    def _id(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


@lru_cache(64)
def _manifest(path: Path, _changed: int | None) -> Manifest:
    return documents.read(Manifest, path)
