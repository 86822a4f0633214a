"""The tables of `lodeflow versions`."""

from functools import cache

import polars as pl

from lodeflow.store import history
from lodeflow.store.records import Manifest, State, VersionId, title_of
from lodeflow.store.store import Store

FILES_NAMED = 2
VERSIONS = {
    "step": pl.String(),
    "version": pl.Int32(),
    "state": pl.String(),
    "created_at": pl.Datetime("us"),
    "made_from": pl.String(),
    "files": pl.String(),
    "headline": pl.String(),
}
LINEAGE = {
    "step": pl.String(),
    "version": pl.Int32(),
    "made_from": pl.String(),
    "checksum": pl.String(),
}


def versions_table(store: Store, name: str | None = None) -> pl.DataFrame:
    """A row per kept version, the newest first."""
    state = store.state()

    @cache
    def files_of(id: VersionId) -> tuple[str, ...]:
        version = store.version(id)
        own = [file for file, _ in reversed(history.input_files(version))]
        inputs = (other for other in version.manifest.inputs.values() if other in kept)
        return tuple(dict.fromkeys([*own, *(f for other in inputs for f in files_of(other))]))

    rows, kept = [], set(state.kept)
    for id in history.require_versions(state, name) if name else state.kept:
        manifest, files = store.version(id).manifest, files_of(id)
        more = f" and {len(files) - FILES_NAMED:,} more" if len(files) > FILES_NAMED else ""
        rows.append(
            (
                manifest.name,
                manifest.version,
                _standing(state, id, manifest),
                manifest.created_at.replace(tzinfo=None, microsecond=0),
                ", ".join(map(title_of, manifest.inputs.values())),
                ", ".join(files[:FILES_NAMED]) + more,
                manifest.summary.headline,
            )
        )
    return pl.DataFrame(rows, VERSIONS, orient="row").sort("created_at", "version", descending=True)


def lineage_table(store: Store, name: str, number: int) -> pl.DataFrame:
    """A row for each version and each file that one version was made from, however indirectly."""
    state, rows = store.state(), []
    for version in history.lineage(store, state, history.numbered(state, name, number)):
        origins = [(title_of(id), "") for id in version.manifest.inputs.values()]
        origins += history.input_files(version)
        rows += [(version.manifest.name, version.manifest.version, *origin) for origin in origins]
    return pl.DataFrame(rows, LINEAGE, orient="row")


def _standing(state: State, id: VersionId, manifest: Manifest) -> str:
    if state.current.get(manifest.name) == id:
        return "pinned" if manifest.name in state.pins else "current"
    if manifest.as_of:
        return f"as of {manifest.as_of}"
    return "not promoted" if manifest.defers_to else "earlier"
