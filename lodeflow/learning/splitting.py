"""Which rows train a model, which validate it and which test it."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.errors import InputError
from lodeflow.learning.arrays import Keys, Truth
from lodeflow.learning.columns import as_numbers, as_words
from lodeflow.learning.keys import fractions
from lodeflow.learning.target import Target

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.16
MOST_UNDATED_SHARE = 0.05
# On each side: of each of two classes, or else in all.
LEAST_ROWS, AMPLE_ROWS = (3, 1, 1), (5, 3, 3)
SIDES = {"train": "train", "training": "train", "": "train", "test": "test"} | dict.fromkeys(
    ("validation", "valid", "val"), "validation"
)
ENOUGH_TO_VALIDATE, ENOUGH_OF_A_CLASS = 5_000, 500
RAREST_SAMPLED = 0.2  # of an even share


class Split(NamedTuple):
    train: Bools
    validation: Bools
    test: Bools


def by_hash(groups: Keys) -> Split:
    return _around(fractions(groups) < TEST_SHARE, fractions(groups))


def by_turn(groups: Keys, truth: Truth) -> Split:
    """Deals out each class by the order of its hashes, so that a rare one reaches every side."""
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    classes = pl.DataFrame({"class": truth[first_rows] * (truth.dtype.kind != "f")})
    turns = classes.select(((pl.int_range(pl.len()) + 0.5) / pl.len()).over("class"))
    places = turns.to_series().to_numpy()[group_of_row]
    return _around(places < TEST_SHARE, places)


def redealt(split: Split, groups: Keys, truth: Truth) -> Split:
    """The same test rows, and the others dealt out by turn."""
    validation = np.zeros_like(split.test)
    validation[~split.test] = by_turn(groups[~split.test], truth[~split.test]).test
    return Split(~split.test & ~validation, validation, split.test)


def is_mostly_filled(times: pl.Series) -> bool:
    return as_numbers(times).null_count() <= MOST_UNDATED_SHARE * len(times)


def by_time(times: pl.Series, groups: Keys, test_share: float) -> Split:
    """The latest rows test. Rows of one time stay together, and the few without one never test."""
    numbers = as_numbers(times)
    if not is_mostly_filled(numbers):
        blanks = numbers.null_count()
        raise InputError(f'The split is by "{times.name}", which is blank in {blanks:,} rows.')
    days = numbers.to_numpy()
    first_tested = np.nanquantile(days, 1 - test_share, method="higher")
    return _around((days >= first_tested) & (days > np.nanmin(days)), fractions(groups))


def names_sides(column: pl.Series) -> bool:
    return column.dtype == pl.String and set(as_words(column).unique()) <= set(SIDES)


def names_validation(column: pl.Series) -> bool:
    return names_sides(column) and "validation" in map(SIDES.get, as_words(column).unique())


def on_last_side(column: pl.Series, owners: pl.Series) -> pl.Series:
    """Whether each row is on the last of the sides that its owner has rows on."""
    sides = as_words(column).replace_strict(SIDES, return_dtype=pl.Enum(Split._fields))
    places = pl.DataFrame({"side": sides.to_physical(), "owner": owners})
    return places.select(pl.col("side") == pl.col("side").max().over("owner")).to_series()


def as_given(column: pl.Series, groups: Keys) -> Split:
    """A side that the column never names is taken from the training rows, by hash."""
    sides, hashed = as_words(column).replace_strict(SIDES), by_hash(groups)
    validation, test = ((sides == side).to_numpy() for side in ("validation", "test"))
    test = test if test.any() else hashed.test & ~validation
    validation = validation if validation.any() else hashed.validation & ~test
    return Split(~test & ~validation, validation, test)


def _around(test: Bools, places: Floats) -> Split:
    validation = ~test & (places >= TEST_SHARE) & (places < TEST_SHARE + VALIDATION_SHARE)
    return Split(~test & ~validation, validation, test)


def thrifty(split: Split, groups: Keys, truth: Truth, target: Target) -> Split:
    """Validation rows beyond what calibration needs are better spent on training."""
    rarer = np.bincount(truth, minlength=2).min() if target.task == "binary" else len(truth)
    wanted = max(
        ENOUGH_TO_VALIDATE, ENOUGH_OF_A_CLASS * len(truth) // rarer, 20 * len(target.classes)
    )
    if split.validation.sum() <= wanted:
        return split
    validation = split.validation & (groups <= np.sort(groups[split.validation])[wanted - 1])
    return Split(~validation & ~split.test, validation, split.test)


def shortage(
    split: Split, truth: Truth, target: Target, least: tuple[int, ...] = LEAST_ROWS
) -> str | None:
    """Why nothing could be learned or measured on this split, if that is so."""
    for side, rows, needed in zip(split._fields, split, least, strict=True):
        if target.task == "binary":
            if (counts := np.bincount(truth[rows], minlength=2)).min() < needed:
                return (
                    f"{counts.min():,} of the {rows.sum():,} {side} rows have {target.name} "
                    f'"{target.classes[counts.argmin()]}", and a model needs {needed}'
                )
        elif rows.sum() <= needed or (side == "train" and np.ptp(truth[rows]) == 0):
            return f"The {rows.sum():,} {side} rows are too few, or all have the same {target.name}"
    return None


def sample(truth: Truth, most: int) -> tuple[Ints, Floats]:
    """About `most` of rows that are in random order, and weights that undo the sample's bias.

    It keeps more than their share of a rare class, which it would otherwise all but miss.
    """
    if len(truth) <= most or truth.dtype.kind == "f":
        rows = np.arange(min(most, len(truth)))
        return rows, np.ones(len(rows))
    counts = np.bincount(truth)
    least = max(2, int(RAREST_SAMPLED * most / len(counts)))
    quotas = np.minimum(counts, np.maximum(counts * most // len(truth), least))
    turn = pl.Series(truth).to_frame("truth").select(pl.int_range(pl.len()).over("truth"))
    rows = np.flatnonzero(turn.to_series().to_numpy() < quotas[truth])
    weights = counts[truth[rows]] / quotas[truth[rows]]
    return rows, weights / weights.mean()


def folds(truth: Truth, groups: Keys, count: int) -> Ints:
    """The fold of each row. A group stays in one, and each class is dealt out evenly."""
    _, first_rows, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
    turn = np.argsort(np.argsort(truth[first_rows], kind="stable"))
    return (turn % count)[group_of_row]
