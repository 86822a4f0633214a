"""Putting damaged files back, by making their version again from what it was made of."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lodeflow.config.kinds import STEP_KINDS
from lodeflow.config.sources import SOURCE_KINDS
from lodeflow.errors import LodeflowError
from lodeflow.ingest.load import load
from lodeflow.plan import fingerprint
from lodeflow.project import Project, open_delivery
from lodeflow.steps.job import Job
from lodeflow.store import documents, files, retention, shared
from lodeflow.store.integrity import Damage, Inspector
from lodeflow.store.records import State, VersionId, is_source, name_of, number_of, title_of
from lodeflow.store.store import MANIFEST, Store
from lodeflow.store.version import Version

RETURN_THE_FILE = "Restore it from a backup, or put the file that it came from back in the inbox."


class Repaired(NamedTuple):
    state: State
    beyond_repair: dict[VersionId, str]  # sources whose rows exist nowhere else, and what to do
    notes: list[str]


def repair(project: Project, state: State, suspects: list[VersionId]) -> Repaired:
    """Mend each version, or else unpublish it. Sources come first, as steps are made of them."""
    store, notes, lost, beyond_repair = project.store, [], [], {}
    sources = sorted(filter(is_source, suspects), key=number_of)[::-1]
    inspector = Inspector(store)
    for id in dict.fromkeys([*sources, *suspects]):
        if not inspector.damage(id):
            continue
        with suppress(LodeflowError):
            _mend(project, id)
        inspector = Inspector(store)
        title, left = title_of(id), inspector.damage(id)
        harm = [damage for damage in left if not shared.is_original(damage.path)]
        if not left:
            notes.append(f"{title} was damaged, and is repaired.")
        elif not harm:
            notes.append(f"{_named(project, left[0])} is damaged. {RETURN_THE_FILE}")
        elif _holds_the_only_rows(store, state, id):
            beyond_repair[id] = (
                f"{_named(project, harm[0])} is damaged, and so is the copy of its file. "
                f"{RETURN_THE_FILE}"
            )
        else:
            lost.append(id)
            notes.append(f"{title} is damaged and cannot be repaired, so it is withdrawn.")
            notes += [f"{name_of(id)} is no longer pinned."] * (id in state.pins.values())
    after = retention.retire(state, lost).model_copy(update={"damaged": list(beyond_repair)})
    for name in state.loaded.keys() - after.loaded.keys():
        past = (store.version(id) for id in reversed(after.versions_of(name)))
        if base := next((v for v in past if v.is_source and not v.manifest.as_of), None):
            after.loaded[name] = base.id
        notes.append(f"Any file that only the withdrawn version of {name} held must come again.")
    return Repaired(after, beyond_repair, list(dict.fromkeys(notes)))


def _mend(project: Project, id: VersionId) -> None:
    store = project.store
    _mend_manifest(store, id)
    version = store.version(id)
    if version.is_source:
        _copy_originals_again(project, version)
    damage = Inspector(store).damage(id)
    if not damage or any(shared.is_original(found.path) for found in damage):
        return
    with files.draft(store.scratch) as folder:
        workshop = Store(folder)
        twin = (_load_again if version.is_source else _compute_again)(project, version, workshop)
        twins = dict(_counterparts(version, twin))
        home = (store.root / id).parent
        for path, _, checksum in damage:
            made = twins.get(path) or folder / path.relative_to(store.root)
            if not made.is_file():
                continue
            # A source's rows are the same however DuckDB lays out their bytes this time.
            if not path.is_relative_to(store.root / id):
                entry = {path.relative_to(home).as_posix(): files.checksum(made)}
                shared.write_ledger(home, shared.read_ledger(home) | entry, store.scratch)
            elif files.checksum(made) != checksum:
                continue
            files.move_into_place(made, path)


def _mend_manifest(store: Store, id: VersionId) -> None:
    path = store.root / id / MANIFEST
    if spare := documents.read_spare(path):
        if not path.is_file() or path.read_bytes() != spare:
            files.write_whole(spare, path, store.scratch)
    elif store.version(id):  # it raises if the manifest is unreadable too
        spare = documents.as_spare(path.read_bytes())
        files.write_whole(spare, documents.spare_of(path), store.scratch)


def _copy_originals_again(project: Project, version: Version) -> None:
    wanted = {d.checksum: d.path for d in Inspector(project.store).damage(version.id)}
    name, source = version.manifest.name, SOURCE_KINDS[version.manifest.kind]
    delivery = open_delivery(project.folder, name, source(**version.manifest.parameters), None)
    for file, checksum in delivery.finished.items():
        if checksum in wanted:
            with files.draft(project.store.scratch) as folder:
                copy = shutil.copyfile(file.path, folder / "copy")
                files.move_into_place(Path(copy), wanted[checksum])


def _load_again(project: Project, version: Version, workshop: Store) -> Version:
    manifest = version.manifest
    source = SOURCE_KINDS[manifest.kind](**manifest.parameters)
    # As after a change to the loader, every file is read again from its stored copy.
    outdated = manifest.model_copy(update={"details": manifest.details | {"revision": None}})
    delivery = open_delivery(project.folder, manifest.name, source, None)
    delivery = replace(delivery, store=workshop, previous=replace(version, manifest=outdated))
    if not source.mirrors:
        delivery.present, delivery.products_file = [], None
    (originals := delivery.home / shared.ORIGINALS).mkdir(parents=True)
    for original in (version.root / version.id).with_name(shared.ORIGINALS).glob("*"):
        (originals / original.name).symlink_to(original)
    return load(delivery)


def _compute_again(project: Project, version: Version, workshop: Store) -> Version:
    store, manifest = project.store, version.manifest
    kind = STEP_KINDS[manifest.kind]
    names = {role: name_of(id) for role, id in manifest.inputs.items() if role in kind.accepts}
    step = kind.checked(**manifest.parameters | names)
    if fingerprint(store, step, manifest.inputs) != manifest.fingerprint:
        raise LodeflowError("Another release of Lodeflow made it.")
    inputs = {role: store.version(id) for role, id in manifest.inputs.items()}
    earlier = [store.version(manifest.follows)] if manifest.follows else []
    workshop.scratch.mkdir()
    result = Job(manifest.name, step, inputs, earlier, scratch=workshop.scratch).run()
    return workshop.commit(manifest.name, step, manifest.fingerprint, manifest.inputs, result)


def _counterparts(version: Version, twin: Version) -> Iterator[tuple[Path, Path]]:
    for name in version.manifest.checksums:
        yield version.root / version.id / name, twin.root / twin.id / name
    if twin.manifest.fingerprint == version.manifest.fingerprint:
        yield from zip(_parts(version), _parts(twin), strict=False)


def _parts(version: Version) -> Iterator[Path]:
    """Those that may be named by their checksum, in an order that a twin shares."""
    folder = version.root / version.id
    for entry in version.manifest.details.get("entries", ()):
        yield from (folder.parent / entry[lines] for lines in ("live", "kept"))
    for table in version.manifest.tables.values():
        yield from (version.root / file for file in table.files)


def _holds_the_only_rows(store: Store, state: State, id: VersionId) -> bool:
    """Whether it is the latest load of a source whose rows outlive their files."""
    with suppress(documents.DamagedError):
        manifest = store.version(id).manifest
        return id in state.loaded.values() and manifest.parameters.get("mode", "mirror") != "mirror"
    return False


def _named(project: Project, damage: Damage) -> Path:
    return damage.path.relative_to(project.folder)
