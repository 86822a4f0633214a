"""Making each file's part, and keeping its original: the work of a load that is spread."""

import shutil
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lodeflow import resources, threads
from lodeflow.config.sources import ItemSource
from lodeflow.errors import InputError, PassingError
from lodeflow.ingest.cells import staging_database
from lodeflow.ingest.grid import key
from lodeflow.ingest.habits import DateOrder, UnsettledDatesError
from lodeflow.ingest.readers import read_source_file
from lodeflow.ingest.staging import Part, stage
from lodeflow.ingest.text import File, Stamp
from lodeflow.spreading import spread, worker_threads
from lodeflow.store import files
from lodeflow.store.database import Database
from lodeflow.store.shared import ORIGINALS

FACTS = "part.json"
BYTES_PER_READER = 250_000_000  # chunks as text, in DuckDB and in the writer
BATCHES_PER_THREAD = 4


class Content(NamedTuple):
    """What a file held at one time."""

    name: str
    checksum: str


class Errand(NamedTuple):
    """One content to read."""

    content: Content
    file: File | None  # None once it has left the inbox
    stamp: Stamp | None  # as it was when its checksum was taken
    earlier_columns: dict[str, Any] | None


@dataclass(frozen=True)
class Depot:
    """A source's folder in the store."""

    source: ItemSource
    home: Path
    scratch: Path
    keeps_originals: bool

    def stage_all(
        self, errands: dict[str, Errand], date_order: DateOrder | None
    ) -> dict[str, Part | UnsettledDatesError]:
        """Make the parts of these names, where they are not there from an earlier run."""
        due = [
            (name, errand) for name, errand in errands.items() if not (self.home / name).exists()
        ]
        sizes = [(e.file.path if e.file else self.original(e)).stat().st_size for _, e in due]
        readers = min(threads.thread_count(), resources.memory_budget() // BYTES_PER_READER)
        # Starting a database costs as much as a small file, so files go in batches.
        share = 1 + sum(sizes) // (BATCHES_PER_THREAD * max(1, worker_threads() or readers))
        batches: dict[int, list[tuple[str, Errand]]] = {}
        passed = 0
        for each, size in zip(due, sizes, strict=True):
            batches.setdefault(passed // share, []).append(each)
            passed += size
        if 3 * max(sizes, default=0) > 2 * sum(sizes):
            readers = 1  # one file is most of the work, and can use all the threads
        doubts = spread(
            partial(self._stage_batch, date_order),
            batches.values(),
            activity="reading files",
            side_by_side=readers,
        )
        unsettled = {name: error for batch in doubts for name, error in batch.items()}
        return {
            name: unsettled.get(name)
            or Part.model_validate_json((self.home / name / FACTS).read_bytes())
            for name in errands
        }

    def original(self, errand: Errand) -> Path:
        """The store's copy of a file, from which it can be read again under other settings."""
        kept = self.home / ORIGINALS / errand.content.checksum
        if kept.exists():
            return kept
        if errand.file is None:
            raise InputError(f"The stored copy of {errand.content.name} is missing: {kept}")
        if not self.keeps_originals:
            return errand.file.path
        with files.draft(self.scratch) as folder:
            shutil.copyfile(errand.file.path, folder / "copy")
            _check_unchanged(errand)
            files.move_into_place(folder / "copy", kept)
        return kept

    def _stage_batch(
        self, date_order: DateOrder | None, batch: list[tuple[str, Errand]]
    ) -> dict[str, UnsettledDatesError]:
        unsettled = {}
        with staging_database() as database:
            for name, errand in batch:
                try:
                    if not (self.home / name).exists():
                        self._stage(database, errand, date_order, self.home / name)
                except UnsettledDatesError as error:
                    unsettled[name] = error
        return unsettled

    def _stage(
        self, database: Database, errand: Errand, date_order: DateOrder | None, place: Path
    ) -> None:
        with files.draft(self.scratch) as folder, threads.helpers(1) as aside:
            keeping: Future[Path] = aside.submit(self.original, errand)
            file = errand.file or File(keeping.result(), errand.content.name)
            part = stage(database, file, self._as_read_before(errand, file), date_order, folder)
            keeping.result()
            _check_unchanged(errand)
            (folder / FACTS).write_text(part.model_dump_json(), "utf-8")
            try:
                files.move_into_place(folder, place)
            except OSError:
                # A worker that was given up for dead may have made the same part meanwhile.
                if not (folder.exists() and place.exists()):
                    raise

    def _as_read_before(self, errand: Errand, file: File) -> ItemSource:
        """A file that has left keeps the earlier names of the columns that exports have renamed."""
        earlier, columns = errand.earlier_columns, self.source.columns
        if errand.file or not (earlier and columns):
            return self.source
        have = set(map(key, read_source_file(file, self.source)[0].names))
        lacking = [
            role for role, names in columns.by_role().items() if not have >= set(map(key, names))
        ]
        restored = columns.model_dump() | {
            role: earlier[role] for role in lacking if role in earlier
        }
        return self.source.model_copy(update={"columns": type(columns)(**restored)})


def _check_unchanged(errand: Errand) -> None:
    if errand.file and errand.stamp and errand.file.stamp() != errand.stamp:
        raise PassingError(
            f"{errand.file.name}: it changed while it was being read. "
            "Run again when it is finished."
        )
