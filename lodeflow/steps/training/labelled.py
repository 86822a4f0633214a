"""A step's input as labelled rows: whose they are, when, and on which side of the split."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from itertools import compress

import numpy as np
import polars as pl

from lodeflow import resources
from lodeflow.config.base import parse_duration
from lodeflow.config.models import USUAL_TARGETS, ModelStep
from lodeflow.errors import ConfigError, TooLittleDataError
from lodeflow.learning import keys, splitting
from lodeflow.learning.arrays import Keys, Truth
from lodeflow.learning.columns import as_text, as_words, looks_like_id
from lodeflow.learning.owners import find_owner, without_crowds
from lodeflow.learning.splitting import Split
from lodeflow.learning.target import Target, is_labelled, stray_values
from lodeflow.steps.entities import column_named, id_column, shared_id_column
from lodeflow.steps.training.family import Churn, Stored
from lodeflow.store.store import Store
from lodeflow.store.version import Version
from lodeflow.wording import counted, listed

# A date like these describes the thing. It does not say when its row was true.
OTHER_DATE = re.compile(
    r"birth|born|dob|first|last|latest|next|since|until|due|expir|cancel|churn|clos|left|leav"
    r"|terminat|sign|join|regist|enrol|hire|start|renew|updat|modif|(^|[\W_])end"
    r"|(?<!sp)(?<!week)end($|[\W_])",
    re.IGNORECASE,
)
STRAYS_NAMED = 5
BYTES_A_CELL = 32  # the table, its sorted copy, and the prepared columns


@dataclass(frozen=True)
class Labelled:
    """The rows are in the order of a hash, so the first ones are a random sample."""

    table: pl.DataFrame
    entities: pl.Series
    target: Target
    truth: Truth
    groups: Keys  # alike for the rows of one entity
    keys: Keys  # of an entity at a time
    keyed_by: list[str]
    id_column: str | None
    split: Split
    split_by: str
    reserved: dict[str, str]  # the columns that are no features, and why
    notes: list[str]


def read_labelled(version: Version, step: ModelStep, previous: Version | None = None) -> Labelled:
    table = _read(version)
    name = column_named(
        table.columns, step.target or USUAL_TARGETS[version.manifest.kind], "target"
    )
    has_label, notes = _usable_labels(table[name], step.task)
    id_name, owner, is_guessed = _ids(version, table, name)
    entities = table[id_name] if id_name else pl.int_range(1, len(table) + 1, eager=True)
    if not has_label.all():
        table, entities = table.filter(has_label), entities.filter(has_label)
    divider = _divider(table.drop(name), step.split)
    # Copies of a picture stay on one side.
    is_picture = version.manifest.kind in ("images", "embeddings") and "checksum" in table
    if is_picture and divider and table[divider].dtype == pl.String:
        stays = splitting.on_last_side(table[divider], table["checksum"])
        table, entities = table.filter(stays), entities.filter(stays)
        if copies := int((~stays).sum()):
            notes.append(f"Left out {counted(copies, 'copy', 'copies')} of held-out pictures.")
    # Or else the score would turn round whenever the other of two even classes is the rarer.
    was_guessed = previous and not previous.manifest.parameters["positive"]
    earlier = Stored.of(previous).target if previous and was_guessed else None
    target = Target.fit(table[name], step.task, step.positive, earlier)

    labels = keys.content_keys(table.select(name))
    others = table.drop(name)
    contents = keys.content_keys(others)
    owner = "checksum" if is_picture else owner
    owners = table[owner] if owner else pl.repeat(None, len(table), dtype=pl.String, eager=True)
    owners = without_crowds(owners) if is_guessed else owners
    groups, keyed_by = keys.text_keys(owners), [owner] if owner else sorted(others.columns)
    if owners.has_nulls():
        has_row_id = id_name and id_name != owner
        stand_ins = (
            keys.text_keys(entities) if has_row_id else keys.anonymous_keys(contents, labels)
        )
        groups = np.where(owners.is_null(), stand_ins, groups)
    row_keys = keys.mixed(groups)
    if not is_picture and (plain := _without_ids(others, id_name, owner)).width:
        alike = contents if plain.width == others.width else keys.content_keys(plain)
        groups = keys.with_copies(groups, alike, owners)
    if owner and divider and table[divider].dtype != pl.String:
        row_keys, keyed_by = row_keys + keys.content_keys(table.select(divider)), [owner, divider]
    order = (
        pl.DataFrame({"row": keys.mixed(row_keys + contents), "label": labels})
        .select(pl.arg_sort_by("row", "label", maintain_order=True))
        .to_series()
        .to_numpy()
    )
    table, groups = table[order], groups[order]
    truth = target.encode(table[name])

    if target.task == "multiclass" and table[name].dtype.is_numeric() and step.task == "auto":
        notes.append(f'It took the values of "{name}" for classes; `task: regression` would not.')
    is_churn = churn_of(version, name) is not None
    splits = _splits(table[divider] if divider else None, groups, truth, owner, is_churn=is_churn)
    split_by, split = next(splits)
    # A split that was asked for stands. One that was only guessed gives way if it is too thin.
    if not divider or (step.split == "auto" and not is_churn and _is_time(table[divider])):
        while splitting.shortage(split, truth, target, splitting.AMPLE_ROWS) and (
            another := next(splits, None)
        ):
            split_by, split = another
    has_own_validation = divider and splitting.names_validation(table[divider])
    if not has_own_validation and splitting.shortage(split, truth, target):
        split = splitting.redealt(split, groups, truth)
    if lack := splitting.shortage(split, truth, target):
        raise TooLittleDataError(f"{lack}. Load more data.")
    if not has_own_validation:
        split = splitting.thrifty(split, groups, truth, target)
    reasons = {name: "the target", id_name: "the id", owner: "the id", divider: "the split"}
    reserved = {column: why for column, why in reasons.items() if column}
    if owner in step.features and owner not in (id_name, divider):
        del reserved[owner]
    return Labelled(
        table=table,
        entities=entities[order].alias("entity"),
        target=target,
        truth=truth,
        groups=groups,
        keys=row_keys[order],
        keyed_by=keyed_by,
        id_column=id_name,
        split=split,
        split_by=split_by,
        reserved=reserved,
        notes=notes,
    )


def churn_of(version: Version, target: str) -> Churn | None:
    """What churn means, if the target is a `features` step's label, perhaps by way of SQL."""
    manifest = version.manifest
    if target != "churn" or "as_of" not in version.columns:
        return None
    if manifest.kind == "features" and (label := manifest.parameters["label"]):
        days = parse_duration(label["churn"]) / timedelta(days=1)
        return Churn(days=days, active_days=manifest.details["active_days"])
    inputs = map(Store(version.root).version, manifest.inputs.values())
    return next(filter(None, (churn_of(each, target) for each in inputs)), None)


def _read(version: Version) -> pl.DataFrame:
    if not (rows := version.row_count()):
        raise TooLittleDataError("The input has no rows.")
    resources.require_memory(
        rows * (len(version.columns) + 4) * BYTES_A_CELL,
        f"Training on {counted(rows, 'row')}",
        "Train on a sample, made by a sql step.",
    )
    return version.frame()


def _ids(version: Version, table: pl.DataFrame, target: str) -> tuple[str | None, str | None, bool]:
    """The row's id, the column whose rows stay together, and whether that is only a guess."""
    others = table.drop(target)
    own = id_column(version, others)
    if version.manifest.kind not in ("table", "sql"):
        return own, own, False
    labels = keys.content_keys(as_words(table[target]).to_frame())
    owner = find_owner(others, labels)
    if own and (not owner or others[own].n_unique() <= others[owner].n_unique()):
        return own, own, False
    shared = None if own else shared_id_column(others)
    return own or shared or owner, owner or shared, bool(owner or shared)


def _without_ids(table: pl.DataFrame, *ids: str | None) -> pl.DataFrame:
    is_id = (c.name in ids or (not c.dtype.is_nested() and looks_like_id(c)) for c in table)
    return table.drop(compress(table.columns, is_id))


def _usable_labels(column: pl.Series, task: str) -> tuple[pl.Series, list[str]]:
    """Which rows have one, and notes on the others."""
    has_label, notes = is_labelled(column), []
    labels = column.filter(has_label)
    if blanks := len(column) - len(labels):
        notes.append(f'Left out {counted(blanks, "row")} with no "{column.name}".')
        if as_words(labels).n_unique() == 1:
            raise TooLittleDataError(
                f'{notes[0]} All the others have "{labels[0]}", and a model needs two different '
                "values. If a blank means no, fill it in."
            )
    if strays := stray_values(labels, task):
        is_stray = as_words(column).is_in(strays)
        has_label &= ~is_stray
        spelt = [f'"{word}"' for word in as_text(column.filter(is_stray)).unique().sort()]
        notes.append(
            f'Left out {counted(int(is_stray.sum()), "row")} whose "{column.name}" is neither of '
            f"its two classes: {listed(spelt, STRAYS_NAMED)}."
        )
    return has_label, notes


def _divider(table: pl.DataFrame, setting: str) -> str | None:
    """The column that decides the split: one that names the sides, or else the rows' time."""
    if setting == "hash":
        return None
    if setting != "auto":
        column = table[column_named(table.columns, setting, "split")]
        if not (column.dtype.is_numeric() or _is_time(column) or splitting.names_sides(column)):
            raise ConfigError(
                f'split: "{column.name}" should hold times, numbers, or the words train, '
                "validation and test."
            )
        return column.name
    for column in table:
        if column.name.lower() == "split" and splitting.names_sides(column):
            return column.name if column.count() else None
    times = [
        column.name
        for column in table
        if _is_time(column)
        and splitting.is_mostly_filled(column)
        and not OTHER_DATE.search(column.name)
    ]
    return "as_of" if "as_of" in times else min(times, default=None)


def _is_time(column: pl.Series) -> bool:
    return column.dtype in (pl.Date, pl.Datetime)


def _splits(
    divider: pl.Series | None, groups: Keys, truth: Truth, owner: str | None, *, is_churn: bool
) -> Iterator[tuple[str, Split]]:
    """The ways to split, each with its description, the best first."""
    if divider is not None and divider.dtype == pl.String:
        yield f'as "{divider.name}" gives it', splitting.as_given(divider, groups)
    elif divider is not None and divider.n_unique() > 1:
        split = splitting.by_time(divider, groups, 0 if is_churn else splitting.TEST_SHARE)
        first = str(divider.filter(split.test).min())[:19].removesuffix(" 00:00:00")
        yield f'by time: the test rows have "{divider.name}" from {first}', split
    elif divider is not None and is_churn:
        raise TooLittleDataError(
            "The data is too short for one period to train on and a later one to test on. "
            "Load more history, or shorten the churn period."
        )
    by_hash = f'by a hash of "{owner}"' if owner else "by a hash of each row"
    yield by_hash, splitting.by_hash(groups)
    yield f"{by_hash}, within each class", splitting.by_turn(groups, truth)
