"""Which column says whose a row is, so that no model is tested on somebody it has learned."""

import re

import numpy as np
import polars as pl

from lodeflow.learning.arrays import Keys
from lodeflow.learning.columns import ID_NAME
from lodeflow.learning.preparation import MOST_LEVELS

PERSON = (
    "(customer|cust|client|user|member|account|household|shopper|buyer|subscriber|patient|person"
    "|employee|student|visitor|guest|loyalty(card)?|kunden?)"
)
PERSON_ID = re.compile(f"{PERSON}(id|uuid|guid|key|no|nr|num|number|nummer|code|ref)?")
PERSON_NAME = re.compile(f"{PERSON}(name|email)|email(address)?")
MAY_COUNT = re.compile("account|visitor|guest|kunden")  # a balance, or a number of people
LEAST_OWNERS = 30
MOST_DISSENT = 0.1  # beside chance; the rows of a telling category still differ more
MOST_OWNED_SHARE = 0.1  # a value with more of the rows, such as "guest", is nobody


def find_owner(table: pl.DataFrame, labels: Keys) -> str | None:
    """A customer's id or name, or else a column that acts like one. Of several, the coarsest."""
    columns = [
        column
        for column in table
        if (column.dtype == pl.String or column.dtype.is_integer() or _is_named(column, PERSON_ID))
        and not (column.dtype.is_nested() or _is_a_quantity(column))
    ]
    for is_owner in (
        lambda column: _is_named(column, PERSON_ID),
        lambda column: _is_named(column, PERSON_NAME) and _mostly_repeats(column),
        lambda column: _keeps_its_label(column, labels),
    ):
        found = [(column.n_unique(), column.name) for column in filter(is_owner, columns)]
        if found := [each for each in found if each[0] >= LEAST_OWNERS]:
            return min(found)[1]
    return None


def without_crowds(owners: pl.Series) -> pl.Series:
    """Blank where a value has too many rows to be one person's."""
    owner = pl.col(owners.name)
    is_crowd = pl.len().over(owner) > MOST_OWNED_SHARE * len(owners)
    return owners.to_frame().select(pl.when(~is_crowd).then(owner)).to_series()


def _is_a_quantity(column: pl.Series) -> bool:
    has_fractions = column.dtype.is_float() and (column.drop_nans() % 1 != 0).any()
    return bool(has_fractions or (column.dtype.is_numeric() and _is_named(column, MAY_COUNT)))


def _is_named(column: pl.Series, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(re.sub(r"[\W_]", "", column.name.lower())))


def _mostly_repeats(column: pl.Series) -> bool:
    return column.drop_nulls().is_duplicated().sum() > len(column) / 2


def _keeps_its_label(column: pl.Series, labels: Keys) -> bool:
    """Whether it has too many values for a category, and the rows of one value share a label."""
    if column.dtype != pl.String and not ID_NAME.fullmatch(column.name):
        return False
    rows = pl.DataFrame({"value": column, "label": labels}).drop_nulls()
    sizes = rows.group_by("value").len()["len"]
    if sizes.top_k(MOST_LEVELS).sum() > len(rows) / 2 or not _mostly_repeats(column):
        return False

    def pairs(*alike: str) -> float:
        counts = rows.group_by(alike).len()["len"].to_numpy().astype(float)
        return float(np.sum(counts * (counts - 1)))

    differ_by_chance = 1 - pairs("label") / (len(rows) * (len(rows) - 1))
    return 1 - pairs("value", "label") / pairs("value") < MOST_DISSENT * differ_by_chance
