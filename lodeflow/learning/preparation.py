"""Any table turned into numbers on one scale, in a form that can be stored as JSON."""

from collections.abc import Collection, Sequence
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from lodeflow.errors import InputError, TooLittleDataError
from lodeflow.learning.columns import as_numbers, as_words, is_number, why_unusable
from lodeflow.wording import counted, listed

Floats = NDArray[np.float64]
STRONG_SKEW = 1.0
MOST_NEGATIVE_SHARE = 0.05  # returns make a few sums negative; with more, it is no money column
MOST_LEVELS = 30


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

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        values = as_numbers(column).drop_nulls().to_numpy()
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
        values = as_numbers(column).fill_null(self.median).to_numpy()
        values = signed_log(values / self.log_unit) if self.log_unit else values
        return ((values - self.mean) / self.deviation)[:, None]


class Category(BaseModel):
    """A 0/1 column for each common level, blank included. A rare or new level is all zeros."""

    kind: Literal["category"] = "category"
    name: str
    levels: list[str]

    @classmethod
    def fit(cls, column: pl.Series) -> Self:
        counts = as_words(column).alias("level").value_counts()
        commonest = counts.sort("count", "level", descending=[True, False]).head(MOST_LEVELS)
        return cls(name=column.name, levels=commonest["level"].to_list())

    def encode(self, column: pl.Series) -> Floats:
        places = as_words(column).cast(pl.Enum(self.levels), strict=False).to_physical()
        places = places.cast(pl.Int64).fill_null(-1)
        return np.asarray(np.equal.outer(places.to_numpy(), range(len(self.levels))), float)


class Preparation(BaseModel):
    features: list[Number | Category]
    left_out: dict[str, str] = {}  # a column, and why
    # With an SVD: the centre, and the axes that are kept.
    centre: list[float] = []
    axes: list[list[float]] = []

    @property
    def columns(self) -> list[str]:
        return [feature.name for feature in self.features]

    @classmethod
    def fit(
        cls,
        table: pl.DataFrame,
        columns: Sequence[str],
        *,
        maybe_ids: Collection[str] = (),
        components: int | None = None,
    ) -> Self:
        """Learn from `table`, less the columns that tell nothing, and the ids among `maybe_ids`."""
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
        return f"Left out: {listed(reasons)}." if reasons else None

    def transform(self, table: pl.DataFrame) -> Floats:
        if missing := [f'"{name}"' for name in self.columns if name not in table.columns]:
            raise InputError(f"The model reads {listed(missing)}, which the table lacks.")
        points = np.hstack([feature.encode(table[feature.name]) for feature in self.features])
        if self.axes:
            # Unlike BLAS, this gives a row the same result whichever rows are beside it.
            points = np.einsum("rc,ac->ra", points - self.centre, self.axes)
        return np.ascontiguousarray(points)


def _skew(values: Floats) -> float:
    scores = (values - values.mean()) / values.std()
    return float(np.mean(scores * scores * scores))
