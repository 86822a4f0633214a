"""Finding a step's versions by number, by their order, and by what they were made from."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import islice
from typing import Any

from lodeflow.errors import ConfigError, suggest
from lodeflow.store.records import State, VersionId, local_day, name_of, number_of
from lodeflow.store.store import Store
from lodeflow.store.version import Version

NUMBERS_LISTED = 12
LOOK_BACK = 12  # versions, that a step or a check is given


def require_versions(state: State, name: str) -> list[VersionId]:
    """The kept versions of a name that a user typed."""
    if not (ids := state.versions_of(name)):
        known = dict.fromkeys(map(name_of, state.kept))
        hint = suggest(name, known) if known else "Nothing has been run yet."
        raise ConfigError(f'There is no version of "{name}". {hint}')
    return ids


def numbered(state: State, name: str, number: int | None) -> VersionId:
    """The kept version with this number or, with none, the current one."""
    ids = {number_of(id): id for id in require_versions(state, name)}
    if number is None and name in state.current:
        return state.current[name]
    if number not in ids:
        latest = ", ".join(map(str, sorted(ids)[-NUMBERS_LISTED:]))
        lacking = "current version" if number is None else f"version {number}"
        raise ConfigError(f"{name} has no {lacking}. Its latest are: {latest}.")
    return ids[number or 0]


def before(store: Store, state: State, id: VersionId) -> VersionId | None:
    """The version that was current before this one; for a past day, the day rebuilt before it."""
    manifest, own = store.version(id).manifest, state.versions_of(name_of(id))
    if manifest.defers_to in own:
        return manifest.defers_to
    for other in reversed(own[: own.index(id)]):
        theirs = store.version(other).manifest
        is_alike = theirs.kind == manifest.kind and bool(theirs.as_of) == bool(manifest.as_of)
        if is_alike and not theirs.defers_to:
            return other
    return None


def latest(
    store: Store, state: State, name: str, kind: str, before_day: date | None
) -> list[VersionId]:
    """The last few promoted versions, oldest first; with a day, those that rebuild earlier days."""

    def counts(id: VersionId) -> bool:
        manifest = store.version(id).manifest
        if manifest.kind != kind or manifest.defers_to:
            return False
        return (manifest.as_of or date.max) < before_day if before_day else not manifest.as_of

    return list(islice(filter(counts, reversed(state.versions_of(name))), LOOK_BACK))[::-1]


def lineage(store: Store, state: State, id: VersionId) -> Iterator[Version]:
    """A version and all the kept ones that it was made from, each once, nearest first."""
    queue = [id]
    for ancestor in queue:
        yield (version := store.version(ancestor))
        inputs = dict.fromkeys(version.manifest.inputs.values())
        queue += [other for other in inputs if other not in queue and other in state.kept]


def input_files(source: Version) -> list[tuple[str, str]]:
    """The name and checksum of each file whose rows a source's version holds."""
    details = source.manifest.details
    if "entries" in details:
        entries = (entry for entry in details["entries"] if not _is_later(source, entry))
        found = [(entry["name"], entry["checksum"]) for entry in entries]
    else:
        found = list(details.get("files", {}).items())
    if not found and source.is_source:  # images, which are too many to list in a manifest
        found = [(str(source.manifest.parameters["path"]), source.manifest.fingerprint[:32])]
    return found + [tuple(products) for products in [details.get("products")] if products]


def _is_later(source: Version, entry: dict[str, Any]) -> bool:
    """Whether a file begins after the day that a version is cut off at."""
    day, first = source.manifest.as_of, entry["part"]["first_time"]
    if not (day and first):
        return False
    return local_day(datetime.fromisoformat(first), source.manifest.parameters["timezone"]) > day
