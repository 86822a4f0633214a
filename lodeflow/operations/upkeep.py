"""Changing what is published, outside a run. Each function returns what it did, in sentences."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from lodeflow import progress
from lodeflow.config.operations import Retention
from lodeflow.errors import ConfigError
from lodeflow.resources import size_in_words
from lodeflow.store import history, retention
from lodeflow.store.catalog import publish_catalog
from lodeflow.store.integrity import Inspector
from lodeflow.store.records import State, VersionId, name_of, number_of
from lodeflow.store.store import Store
from lodeflow.store.version import Version
from lodeflow.wording import counted, listed

FILES_NAMED = 5


@dataclass
class _Change:
    state: State
    said: list[str] = field(default_factory=list)


@contextmanager
def _changing(store: Store) -> Iterator[_Change]:
    with store.lock():
        change = _Change(store.state())
        yield change
        store.save(change.state)
        change.said += publish_catalog(store, change.state)


def pin(store: Store, name: str, number: int | None) -> list[str]:
    """Make a version, by default the current one, stay current until it is released."""
    with _changing(store) as change:
        _pin(store, change, history.numbered(change.state, name, number))
    return change.said


def roll_back(store: Store, name: str) -> list[str]:
    """Pin the version that was current before."""
    with _changing(store) as change:
        current = history.numbered(change.state, name, None)
        if not (previous := history.before(store, change.state, current)):
            raise ConfigError(f"{name} has no version before version {number_of(current)}.")
        _pin(store, change, previous)
    return change.said


def _pin(store: Store, change: _Change, id: VersionId) -> None:
    name, state, version = name_of(id), change.state, store.version(id)
    if damage := Inspector(store).damage(id, glance=True):
        raise ConfigError(f"{damage[0].path} is damaged. Type `lodeflow verify`.")
    moves = state.current.get(name) != id
    state.current[name] = state.pins[name] = id
    change.said += [
        f"{name} is pinned at version {number_of(id)}: {version.manifest.summary.headline}",
        *["The steps that read it follow at the next run."] * moves,
        *["Meanwhile its new files wait where they are."] * version.is_source,
        f"It stays until you type: lodeflow release {name}",
    ]
    if version.is_source and moves:
        change.said.append("Add --forget to undo its later loads for good.")


def release(store: Store, name: str, *, forget: bool = False) -> list[str]:
    """Let runs replace a pinned version again. With `forget`, a source's later loads are undone."""
    with _changing(store) as change:
        history.require_versions(change.state, name)
        if not (id := change.state.pins.pop(name, None)):
            raise ConfigError(f"{name} is not pinned.")
        # It is the latest to have been current, and so the one that a rollback returns to.
        change.state.kept.sort(key=lambda other: other == id)
        change.said.append(f"{name} is released, and the next run brings it up to date.")
        if forget:
            change.said += _forget_loads(store, change.state, store.version(id))
    return change.said


def _forget_loads(store: Store, state: State, pinned: Version) -> list[str]:
    name = pinned.manifest.name
    if not pinned.is_source or pinned.manifest.as_of:
        raise ConfigError(f"--forget undoes loads, and {name} is not pinned at a load.")
    latest = store.version(state.loaded.get(name, pinned.id))
    state.loaded[name] = pinned.id
    later = set(history.input_files(latest)) - set(history.input_files(pinned))
    names = listed(sorted({file for file, _ in later}), FILES_NAMED)
    return [f"It forgets the later loads of {names}, and reads what is there now."] if later else []


def collect_garbage(
    store: Store, rule: Retention, *, dry_run: bool = False, at_once: bool = False
) -> list[str]:
    """Unpublish what `rule` lets go, and delete what was unpublished a day ago."""
    if dry_run:
        return _retiring("Would unpublish", retention.expendable(store, store.state(), rule))
    with _changing(store) as change:
        ids = retention.expendable(store, change.state, rule)
        store.save(state := retention.retire(change.state, ids))  # before any file goes
        change.state, freed = retention.delete_overdue(store, state, at_once=at_once)
        change.said += _retiring("Unpublished", ids)
        if ids and not at_once:
            change.said.append("A run or gc deletes their files a day from now, or later.")
        if freed:
            change.said.append(f"Deleted {size_in_words(freed)} of unpublished versions.")
    return change.said


def _retiring(verb: str, ids: list[VersionId]) -> list[str]:
    numbers: dict[str, list[int]] = {}
    for id in sorted(ids, key=number_of):
        numbers.setdefault(name_of(id), []).append(number_of(id))
    return [
        f"{verb} {counted(len(own), 'version')} of {name}: {', '.join(map(str, own))}."
        for name, own in numbers.items()
    ] or ["The rule keeps every version."]


class Verified(NamedTuple):
    damaged: dict[Path, str]
    versions: int
    files: int

    def in_words(self, project: Path) -> list[str]:
        if not self.damaged:
            files, versions = counted(self.files, "file"), counted(self.versions, "version")
            return [f"All is well: {files} of {versions} match their checksums."]
        return [
            *(f"{path.relative_to(project)}: {problem}." for path, problem in self.damaged.items()),
            f"{counted(len(self.damaged), 'file is', 'files are')} damaged. "
            "The next run rebuilds what can be rebuilt.",
        ]


def verify(store: Store) -> Verified:
    """Check every checksum, and leave word for the next run of the versions that are damaged."""
    state, inspector = store.state(), Inspector(store)
    found = {id: inspector.damage(id) for id in progress.track("reading", state.kept)}
    damage = [*inspector.state_damage(), *inspector.warehouse_damage(), *chain(*found.values())]
    if damage:
        # A backup on a read-only disk can be verified too.
        with suppress(OSError), store.lock():
            state = store.state()
            state.damaged = [id for id in state.kept if found.get(id)]
            store.save(state)
    return Verified({each.path: each.problem for each in damage}, len(found), inspector.files_read)
