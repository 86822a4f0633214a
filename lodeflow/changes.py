"""What changed between two versions of a step, in the user's terms."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from lodeflow.errors import ConfigError
from lodeflow.store import history
from lodeflow.store.database import Database, identifier, script
from lodeflow.store.records import name_of, number_of
from lodeflow.store.store import Store
from lodeflow.store.version import Version
from lodeflow.store.warehouse import Warehouse
from lodeflow.wording import counted, listed

HEADLINE_METRICS = ("roc_auc", "accuracy", "r2", "silhouette")
MOVES_NAMED = 3


@dataclass(frozen=True)
class Changes:
    old: Version
    new: Version
    sentences: list[str]
    causes: list[str]  # the settings and inputs that differ
    table: pl.DataFrame  # a row per change, in the columns of the matching `..._changes` macro


def changes(folder: Path, name: str, old: int | None = None, new: int | None = None) -> Changes:
    """Compare two versions in a project. By default, the current one with the one before it."""
    store = Store.of_project(folder)
    before, after = _pair(store, name, old, new)
    if before.manifest.kind != after.manifest.kind:
        raise ConfigError(f"These versions of {name} are of different kinds of step.")
    numbers = {"step": name, "old": before.manifest.version, "new": after.manifest.version}
    if stored := next((table for table in TELLERS if table in after.manifest.tables), None):
        macro, teller = TELLERS[stored]
        table = Warehouse(folder).sql(f"FROM {macro}($step, $old, $new)", numbers)
        sentences = list(teller(table))
    else:
        table = _file_changes(before, after) if after.is_source else _row_changes(before, after)
        sentences = [_tally(table, "file" if after.is_source else "row")]
    return Changes(before, after, sentences, list(_causes(before, after)), table)


def all_changes(folder: Path) -> pl.DataFrame:
    """A row for each source and step: its current version beside the one before, in a sentence."""
    rows: list[tuple[str, int | None, int, str]] = []
    for name, id in Store.of_project(folder).state().current.items():
        try:
            found = changes(folder, name)
            rows.append(
                (name, found.old.manifest.version, number_of(id), " ".join(found.sentences[:1]))
            )
        except ConfigError as reason:
            rows.append((name, None, number_of(id), str(reason)))
    schema = {
        "step": pl.String,
        "old_version": pl.Int64,
        "new_version": pl.Int64,
        "change": pl.String,
    }
    return pl.DataFrame(rows, schema, orient="row")


def _pair(store: Store, name: str, old: int | None, new: int | None) -> tuple[Version, Version]:
    state = store.state()
    after = history.numbered(state, name, new)
    if old is not None:
        return store.version(history.numbered(state, name, old)), store.version(after)
    if new is None and name in state.pins:
        kept = map(store.version, reversed(state.versions_of(name)))
        latest = next((v for v in kept if not (v.manifest.as_of or v.manifest.defers_to)), None)
        if latest and latest.id != after:
            return latest, store.version(after)  # what the rollback undid
    if not (before := history.before(store, state, after)):
        raise ConfigError(f"{name} has no earlier version to compare with.")
    return store.version(before), store.version(after)


def _tally(table: pl.DataFrame, noun: str, **verbs: str) -> str:
    counts = table["change"].value_counts().sort("change").rows()
    parts = [f"{counted(count, noun)} {verbs.get(change, change)}" for change, count in counts]
    return f"{listed(parts)}." if parts else f"No {noun} changed."


def _rules(table: pl.DataFrame) -> Iterator[str]:
    yield _tally(table, "rule")


def _sequences(table: pl.DataFrame) -> Iterator[str]:
    yield _tally(table, "sequence")


def _segments(table: pl.DataFrame) -> Iterator[str]:
    yield _tally(table, "customer", went="left", moved="changed segment")
    moves = table.filter(change="moved").group_by("old_name", "new_name").len()
    commonest = moves.sort("len", "old_name", "new_name", descending=[True, False, False])
    for old, new, count in commonest.head(MOVES_NAMED).rows():
        yield f'{count:,} went from "{old}" to "{new}".'


def _predictions(table: pl.DataFrame) -> Iterator[str]:
    yield _tally(table, "prediction", moved="changed")


def _metrics(table: pl.DataFrame) -> Iterator[str]:
    tested = table.filter(split="test").drop_nulls(["old_value", "new_value"])
    metric = next((name for name in HEADLINE_METRICS if name in tested["metric"]), None)
    words = "ROC AUC" if metric == "roc_auc" else metric
    for row in tested.filter(metric=metric or "").iter_rows(named=True):
        yield f"{row['model']}: test {words} {row['old_value']:.3f}, now {row['new_value']:.3f}."


# The table by which a step's kind shows, the macro that compares it, and who puts that in words.
TELLERS: dict[str, tuple[str, Callable[[pl.DataFrame], Iterator[str]]]] = {
    "rules": ("rule_changes", _rules),
    "sequences": ("sequence_changes", _sequences),
    "segments": ("segment_changes", _segments),
    "model_metrics": ("metric_changes", _metrics),
    "predictions": ("prediction_changes", _predictions),
}


def _file_changes(old: Version, new: Version) -> pl.DataFrame:
    before, after = dict(history.input_files(old)), dict(history.input_files(new))
    rows = [
        ("came" if file not in before else "went" if file not in after else "changed", file)
        for file in before | after
        if before.get(file) != after.get(file)
    ]
    return pl.DataFrame(sorted(rows), {"change": pl.String, "file": pl.String}, orient="row")


def _row_changes(old: Version, new: Version) -> pl.DataFrame:
    """The rows that only one of two tables has, in the columns that both have."""
    before, after = old.columns, new.columns
    common = [name for name, kind in after.items() if before.get(name) == kind]
    if not common:
        raise ConfigError(f"These versions of {new.manifest.name} have no column in common.")
    columns = ", ".join(map(identifier, common))
    with Database() as database:
        table = database.frame(
            script("changes/rows", old=old.sql(), new=new.sql(), columns=columns)
        )
    if "entity" not in common:
        return table
    # An entity may have several rows, so each that came stands for at most one that went.
    came, went = pl.col("change") == "came", pl.col("change") == "went"
    place = pl.int_range(pl.len()).over("entity", "change")
    is_paired = place < pl.min_horizontal(came.sum().over("entity"), went.sum().over("entity"))
    change = pl.when(came & is_paired).then(pl.lit("changed")).otherwise("change")
    return table.with_columns(change=pl.when(~(went & is_paired)).then(change)).drop_nulls("change")


def _causes(old: Version, new: Version) -> Iterator[str]:
    before, after = old.manifest, new.manifest
    for setting, value in after.parameters.items():
        if setting in before.parameters and (was := before.parameters[setting]) != value:
            was, value = (json.dumps(each, ensure_ascii=False) for each in (was, value))
            yield f"The setting {setting} went from {was} to {value}."
    for role, id in after.inputs.items():
        if (earlier := before.inputs.get(role, id)) != id:
            numbers = f"{number_of(earlier)} to {number_of(id)}"
            yield f"Its input {name_of(id)} went from version {numbers}."
