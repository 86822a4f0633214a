"""A project's `data/` folder: versions, run records, and the state that says what is current."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from lodeflow import __version__, progress
from lodeflow.config.sources import Source
from lodeflow.config.steps import Node
from lodeflow.errors import LodeflowError
from lodeflow.store import files
from lodeflow.store.database import Database
from lodeflow.store.records import (
    FORMAT,
    Manifest,
    Record,
    RunRecord,
    State,
    StoredTable,
    VersionId,
    now,
)
from lodeflow.store.result import Query, Result
from lodeflow.store.version import Version, table_sql

R = TypeVar("R", bound=Record)


class Store:
    """Anyone may read at any time. Writers hold `lock()`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / "scratch"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Be the only writer. The system frees the lock of a process that dies."""
        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / "lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            progress.listener().begin("Waiting for another run of this project")
            lock.acquire()
            progress.listener().end("The other run", "ended")
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            lock.release()

    def state(self) -> State:
        path = self.root / "state.json"
        return _read(State, path) if path.exists() else State()

    def runs(self, state: State, last: int | None = None) -> list[RunRecord]:
        """The records of all runs, or of the `last` few."""
        numbers = range(1, state.last_run + 1)[-(last or 0) :]
        paths = (self.root / "runs" / f"{number}.json" for number in numbers)
        return [_read(RunRecord, path) for path in paths if path.exists()]

    def save(self, state: State, run: RunRecord) -> None:
        """Record a run, and make its state the published one."""
        for record, name in ((run, f"runs/{run.run}.json"), (state, "state.json")):
            files.write_whole(record.model_dump_json(indent=1), self.root / name, self.scratch)

    def version(self, id: VersionId) -> Version:
        return Version(self.root, id, _read(Manifest, self.root / id / "manifest.json"))

    def home(self, name: str, node: Node) -> Path:
        """The folder that holds the versions of a source or step."""
        return self.root / ("loads" if isinstance(node, Source) else "artifacts") / name

    def find(self, name: str, node: Node, fingerprint: str) -> Version | None:
        """The version with this fingerprint, if there is one."""
        home = self.home(name, node)
        for number in sorted(_numbers(home), reverse=True):
            version = self.version(self._id(home / str(number)))
            if version.manifest.fingerprint == fingerprint:
                return version
        return None

    def commit(
        self,
        name: str,
        node: Node,
        fingerprint: str,
        inputs: Mapping[str, VersionId],
        result: Result,
    ) -> Version:
        """Store a result as the next version. It is not current until a state names it."""
        home = self.home(name, node)
        number = max(_numbers(home), default=0) + 1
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
                defers_to=result.defers_to,
            )
            (folder / "manifest.json").write_text(manifest.model_dump_json(indent=1), "utf-8")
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
                with path.open("wb") as file:
                    table.write_parquet(file, compression="snappy")
                drafted[name] = StoredTable(columns={}, files=[self._id(path)])
        with Database() as database:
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

    def _id(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()


def _numbers(home: Path) -> list[int]:
    return [int(path.name) for path in home.glob("*") if path.name.isdecimal()]


def _read(kind: type[R], path: Path) -> R:
    try:
        content = json.loads(path.read_bytes())
        if (stored := dict(content).get("format", FORMAT)) > FORMAT:
            raise LodeflowError(
                f"{path} has format {stored}, and this Lodeflow knows only up to {FORMAT}. "
                "Upgrade Lodeflow."
            )
        return kind.model_validate(content)
    except (OSError, TypeError, ValueError) as error:
        raise LodeflowError(f"{path} is missing or damaged. Restore it from a backup.") from error
