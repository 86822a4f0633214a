"""Any table turned into numbers on one scale, in a form that can be stored as JSON."""

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.errors import InputError, TooLittleDataError
from lodeflow.learning.arrays import Prepared
from lodeflow.learning.columns import (
    as_floats,
    as_levels,
    as_words,
    is_number,
    known_floats,
    why_unusable,
)
from lodeflow.wording import counted, listed

STRONG_SKEW = 1.0
MOST_NEGATIVE_SHARE = 0.05  # returns make a few sums negative; with more, it is no money column
MOST_LEVELS = 30
COLUMNS_NAMED = 10
LARGEST = 1e100
CELLS_AT_ONCE = 4_000_000
FARTHEST = 1e6  # standard deviations; the square of more would overflow single precision


def signed_log(values: Floats) -> Floats:
    """Tames the long tail of money and counts, and still allows for returns."""
    return np.sign(values) * np.log1p(np.abs(values))


class Number(BaseModel):
    """Standardised, after a logarithm if it has a long tail. A blank becomes the median."""

    kind: Literal["number"] = "number"
    name: str
    median: float
    log_unit: float | None  # a small value of the column itself, so that its unit does not matter
    mean: float
    deviation: float
    marks_blanks: bool = False  # in a second column

    @property
    def width(self) -> int:
        return 1 + self.marks_blanks

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        values = known_floats(column)
        if (largest := np.abs(values).max()) > LARGEST:
            raise InputError(
                f'The column "{column.name}" has a value as large as {largest:.3g}, and the limit '
                f"is {LARGEST:g}. If it stands for a missing value, blank it."
            )
        median, log_unit = float(np.median(values)), None
        is_flag = np.isin(values, (values.min(), values.max())).all()
        if (
            not is_flag
            and _skew(values) > STRONG_SKEW
            and np.mean(values < 0) <= MOST_NEGATIVE_SHARE
        ):
            unit = float(np.quantile(values[values > 0], 0.1))
            if abs(_skew(logs := signed_log(values / unit))) < _skew(values):
                values, log_unit = logs, unit
        # Standardising a rare flag would let it outweigh every other column.
        deviation = np.ptp(values) / 2 if is_flag else values.std()
        return cls(
            name=column.name,
            median=median,
            log_unit=log_unit,
            mean=values.mean(),
            deviation=deviation,
        )

    def encode(self, column: pl.Series) -> Floats:
        values = as_floats(column)
        values[is_blank := np.isnan(values)] = self.median
        values = signed_log(values / self.log_unit) if self.log_unit else values
        scores = ((values - self.mean) / self.deviation)[:, None]
        return np.column_stack([scores, is_blank]) if self.marks_blanks else scores

    def decode(self, scores: Floats) -> Floats:
        values = scores * self.deviation + self.mean
        if self.log_unit:
            return np.asarray(np.sign(values) * np.expm1(np.abs(values)) * self.log_unit)
        return values


class Category(BaseModel):
    """A 0/1 column for each common level, blank included. A rare or new level is all zeros."""

    kind: Literal["category"] = "category"
    name: str
    levels: list[str]

    @property
    def width(self) -> int:
        return len(self.levels)

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        counts = as_words(column).alias("level").value_counts()
        commonest = counts.sort("count", "level", descending=[True, False]).head(MOST_LEVELS)
        return cls(name=column.name, levels=commonest["level"].to_list())

    def places(self, column: pl.Series) -> Ints:
        """Each row's among the levels, or one past them."""
        levels = as_levels(column, self.levels).cast(pl.Enum(self.levels), strict=False)
        return levels.to_physical().cast(pl.Int64).fill_null(self.width).to_numpy()

    def encode(self, column: pl.Series) -> Bools:
        return np.eye(self.width + 1, self.width, dtype=bool).take(self.places(column), axis=0)


class Preparation(BaseModel):
    features: list[Number | Category]
    left_out: dict[str, str] = {}  # a column, and why
    # With an SVD: the centre, and the axes that are kept.
    centre: list[float] = []
    axes: list[list[float]] = []

    @property
    def columns(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def blocks(self) -> dict[str, slice]:
        """Where each column lies among the prepared ones, before any SVD."""
        ends = accumulate(feature.width for feature in self.features)
        return {
            f.name: slice(end - f.width, end) for f, end in zip(self.features, ends, strict=True)
        }

    @property
    def width(self) -> int:
        return len(self.axes) or sum(feature.width for feature in self.features)

    @classmethod
    def fit(
        cls,
        table: pl.DataFrame,
        columns: Sequence[str],
        *,
        maybe_ids: Collection[str] = (),
        components: int | None = None,
        one_unit: bool = False,
        marks_blanks: bool = False,
    ) -> Self:
        """Learn from `table`, less the columns that tell nothing, and the ids among `maybe_ids`.

        Numbers of `one_unit`, such as an embedding's, keep their sizes relative to each other.
        With `marks_blanks`, a model can learn from a number's being blank.
        """
        if table.is_empty():
            raise TooLittleDataError("The input has no rows.")
        reasons = {name: why_unusable(table[name], may_be_id=name in maybe_ids) for name in columns}
        fitted = cls(
            features=[
                Number.fit(table[name]) if is_number(table[name]) else Category.fit(table[name])
                for name, reason in reasons.items()
                if not reason
            ],
            left_out={name: reason for name, reason in reasons.items() if reason},
        )
        numbers = [feature for feature in fitted.features if isinstance(feature, Number)]
        if one_unit and numbers:
            _put_on_one_scale(numbers, table)
        for number in numbers if marks_blanks else ():
            number.marks_blanks = bool(np.isnan(as_floats(table[number.name])).any())
        if not fitted.features:
            raise TooLittleDataError(
                f"No column tells the {counted(len(table), 'row')} apart. {fitted.note or ''}"
            )
        if components and components < (points := fitted.transform(table)).shape[1]:
            centre = points.mean(axis=0)
            axes = np.linalg.svd(np.cov(points.T), hermitian=True).Vh[:components]
            fitted.centre, fitted.axes = centre.tolist(), axes.tolist()
        return fitted

    @property
    def note(self) -> str | None:
        """What was left out, as a sentence."""
        reasons = [f"{name} ({reason})" for name, reason in self.left_out.items()]
        return f"Left out: {listed(reasons, COLUMNS_NAMED)}." if reasons else None

    def require(self, columns: Collection[str]) -> None:
        if missing := [f'"{name}"' for name in self.columns if name not in columns]:
            names = listed(missing, COLUMNS_NAMED)
            raise InputError(f"The model reads {names}, which the table lacks.")

    def transform(self, table: pl.DataFrame) -> Floats:
        self.require(set(table.columns))
        encoded = [feature.encode(table[feature.name]) for feature in self.features]
        points = np.hstack(encoded, dtype=float)
        if self.axes:
            # Unlike BLAS, this gives a row the same result whichever rows are beside it.
            points = np.einsum("rc,ac->ra", points - self.centre, self.axes)
        return np.ascontiguousarray(points)

    def points(self, table: pl.DataFrame) -> Prepared:
        """As `transform`, in single precision, and without ever holding all of it in double."""
        points = np.empty((len(table), self.width), np.float32)
        rows = max(CELLS_AT_ONCE // self.width, 10_000)
        for first in range(0, max(len(table), 1), rows):
            piece = self.transform(table.slice(first, rows))
            points[first : first + rows] = piece.clip(-FARTHEST, FARTHEST, out=piece)
        return points


def _put_on_one_scale(numbers: list[Number], table: pl.DataFrame) -> None:
    variances = []
    for number in numbers:
        values = known_floats(table[number.name])
        number.log_unit, number.mean = None, float(values.mean())
        variances.append(values.var())
    for number in numbers:
        number.deviation = float(np.sqrt(np.mean(variances)))


def _skew(values: Floats) -> float:
    scores = (values - values.mean()) / values.std()
    return float(np.mean(scores * scores * scores))
