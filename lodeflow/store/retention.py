"""Letting go of versions.

One missing file breaks a whole history view for a reader who has an older catalog open. So a
version is first retired, which unpublishes it, and its files go a day later.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from more_itertools import map_reduce

from lodeflow.config.operations import Retention
from lodeflow.store import files, history, shared
from lodeflow.store.documents import DamagedError
from lodeflow.store.records import State, VersionId, now, number_of
from lodeflow.store.store import Store

GRACE = timedelta(days=1)


def expendable(store: Store, state: State, rule: Retention) -> list[VersionId]:
    """The kept versions that neither the rule nor anything in use needs."""
    manifests = {id: store.version(id).manifest for id in state.kept}
    # Rebuilt days and declined models are counted apart, so that they crowd out no real result.
    series = defaultdict(list)
    for id, manifest in manifests.items():
        series[manifest.name, bool(manifest.as_of), bool(manifest.defers_to)].append(id)
    wanted = [*state.current.values(), *state.pins.values(), *state.loaded.values()]
    wanted += [id for ids in series.values() for id in ids[-rule.keep :]]
    if rule.keep_for:
        wanted += [id for id, m in manifests.items() if now() - m.created_at <= rule.keep_for]
    needed = set()
    while wanted:
        if (id := wanted.pop()) in manifests and id not in needed:
            needed.add(id)
            wanted += filter(None, [*manifests[id].inputs.values(), manifests[id].defers_to])
    return [id for id in state.kept if id not in needed]


def retire(state: State, ids: Iterable[VersionId]) -> State:
    """The state in which these versions are no longer published."""
    gone = dict.fromkeys(ids, now())
    named = {
        field: {name: id for name, id in getattr(state, field).items() if id not in gone}
        for field in ("current", "pins", "loaded")
    }
    listed = {
        field: [id for id in getattr(state, field) if id not in gone]
        for field in ("kept", "damaged")
    }
    return state.model_copy(update=named | listed | {"retired": state.retired | gone})


def delete_overdue(store: Store, state: State, *, at_once: bool = False) -> tuple[State, int]:
    """Delete what was retired a day ago. Returns the new state, and the bytes that this freed."""
    overdue = [id for id, when in state.retired.items() if at_once or now() - when >= GRACE]
    by_home = map_reduce(overdue, lambda id: (store.root / id).parent)
    freed = sum(_delete_versions(store, home, ids) for home, ids in by_home.items())
    # A step's highest number stays on record, so that it is never given out again.
    highest: dict[Path, int] = defaultdict(int)
    for id in [*state.kept, *state.retired] if overdue else ():
        highest[Path(id).parent] = max(highest[Path(id).parent], number_of(id))
    forgotten = {id for id in overdue if number_of(id) < highest[Path(id).parent]}
    retired = {id: when for id, when in state.retired.items() if id not in forgotten}
    return state.model_copy(update={"retired": retired}), freed


def delete_unpublished(store: Store, state: State, homes: Iterable[Path]) -> list[str]:
    """Delete the versions that a killed run or a refused load left, which nobody has seen.

    A file that only they held may exist nowhere else, so it is saved. Returns a note on each.
    """
    known = {*state.kept, *state.retired}
    notes: list[str] = []
    for home in homes:
        if strays := [id for id in store.ids_in(home) if id not in known]:
            notes += _save_unloaded_files(store, home, strays)
            _delete_versions(store, home, strays)
    return notes


def _save_unloaded_files(store: Store, home: Path, strays: list[VersionId]) -> Iterator[str]:
    if not (home / shared.ORIGINALS).exists():
        return
    with suppress(DamagedError):
        loaded = _hashes_of(store, set(store.ids_in(home)) - set(strays))
        for id in strays:
            for name, checksum in history.input_files(store.version(id)):
                original = home / shared.ORIGINALS / checksum
                if checksum not in loaded and original.exists():
                    saved = home / "refused" / f"{checksum[:8]}-{Path(name).name}"
                    files.move_into_place(original, saved)
                    yield (
                        f"An earlier content of {name} was never published. If it had rows that "
                        f"you lack, move data/{saved.relative_to(store.root)} to the inbox."
                    )


def _delete_versions(store: Store, home: Path, ids: list[VersionId]) -> int:
    """With the shared files that no other version needs."""
    ids = [id for id in ids if (store.root / id).exists()]
    unshared: set[str] = set()
    if ids and (ledger := shared.read_ledger(home)):
        with suppress(DamagedError):  # with a manifest unreadable, nobody knows what is needed
            others = set(store.ids_in(home)) - set(ids)
            unshared = _hashes_of(store, ids) - _hashes_of(store, others)
    # The versions go first, so that no run finds one whose parts are gone.
    freed = sum(_delete(store, store.root / id) for id in ids)
    if unshared:
        staying = {
            name: sum for name, sum in ledger.items() if not shared.hashes_in(name) & unshared
        }
        shared.write_ledger(home, staying, store.scratch)
    entries = [entry for entry in shared.entries(home) if shared.hashes_in(entry.name) & unshared]
    return freed + sum(_delete(store, entry) for entry in entries)


def _hashes_of(store: Store, ids: Iterable[VersionId]) -> set[str]:
    manifests = (store.version(id).manifest.model_dump_json() for id in ids)
    return set().union(*map(shared.hashes_in, manifests))


def _delete(store: Store, path: Path) -> int:
    """Moved away first, so that no half-deleted folder is ever taken for a whole one."""
    size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    with files.draft(store.scratch) as folder:
        shutil.move(path, folder)
    return size
