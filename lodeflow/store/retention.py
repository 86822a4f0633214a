"""Letting go of versions.

One missing file breaks a whole history view for a reader who has an older catalog open. So a
version is first retired, which unpublishes it, and its files go a day later.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from lodeflow.config.operations import Retention
from lodeflow.store import files, shared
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


def delete_overdue(store: Store, state: State) -> tuple[State, int]:
    """Delete what was retired a day ago. Returns the new state, and the bytes that this freed."""
    overdue = [id for id, when in state.retired.items() if now() - when >= GRACE]
    folders = [store.root / id for id in overdue if (store.root / id).exists()]
    freed = sum(_delete(store, folder) for folder in folders)
    freed += sum(_delete_unshared(store, home) for home in {folder.parent for folder in folders})
    # A step's highest number stays on record, so that it is never given out again.
    highest: dict[Path, int] = defaultdict(int)
    for id in [*state.kept, *state.retired] if overdue else ():
        highest[Path(id).parent] = max(highest[Path(id).parent], number_of(id))
    forgotten = {id for id in overdue if number_of(id) < highest[Path(id).parent]}
    retired = {id: when for id, when in state.retired.items() if id not in forgotten}
    return state.model_copy(update={"retired": retired}), freed


def delete_unpublished(store: Store, state: State, homes: Iterable[Path]) -> None:
    """Delete the versions that a killed run or a refused load left, which nobody has seen."""
    known = {*state.kept, *state.retired}
    for home in homes:
        if strays := [id for id in store.ids_in(home) if id not in known]:
            for id in strays:
                _delete(store, store.root / id)
            _delete_unshared(store, home)


def _delete_unshared(store: Store, home: Path) -> int:
    """Delete the shared files that no version of a source needs."""
    if not (entries := list(shared.entries(home))):
        return 0
    needed = set()
    for id in store.ids_in(home):
        try:
            needed |= shared.hashes_in(store.version(id).manifest.model_dump_json())
        except DamagedError:
            return 0
    ledger = shared.read_ledger(home)
    staying = {name: sum for name, sum in ledger.items() if shared.hashes_in(name) & needed}
    shared.write_ledger(home, staying, store.scratch)
    return sum(
        _delete(store, entry)
        for entry in entries
        if (hashes := shared.hashes_in(entry.name)) and not hashes & needed
    )


def _delete(store: Store, path: Path) -> int:
    """Moved away first, so that no half-deleted folder is ever taken for a whole one."""
    size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
    with files.draft(store.scratch) as folder:
        shutil.move(path, folder)
    return size
