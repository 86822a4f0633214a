"""How far a column has moved from what a model was trained on."""

from statistics import NormalDist
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from lodeflow.arrays import Ints
from lodeflow.learning.columns import as_floats, as_levels, known_floats
from lodeflow.learning.preparation import Category, Number

LARGE_PSI = 0.25
FALSE_ALARMS = 0.001


class Histogram(BaseModel):
    """A column's training rows by decile or by level. The last bin has the blanks.

    Counts add up, so the scored rows can come in pieces.
    """

    name: str
    edges: list[float] = []
    levels: list[str] | None = None  # the bin after theirs has all other levels
    counts: list[int] = []

    @classmethod
    def fit(cls, feature: Number | Category, column: pl.Series) -> Self:
        if isinstance(feature, Category):
            fitted = cls(name=feature.name, levels=[level for level in feature.levels if level])
        else:
            values = np.sort(known_floats(column))
            deciles = values[np.arange(10) * (len(values) - 1) // 10] if len(values) else values
            fitted = cls(name=feature.name, edges=np.unique(deciles).tolist())
        fitted.counts = fitted.count(column).tolist()
        return fitted

    def count(self, column: pl.Series) -> Ints:
        if self.levels is None:
            values, blank = as_floats(column), len(self.edges) + 1
            bins = np.where(np.isnan(values), blank, np.searchsorted(self.edges, values))
        else:
            blank = len(self.levels) + 1
            places = {level: place for place, level in enumerate(self.levels)} | {"": blank}
            words = as_levels(column, self.levels)
            bins = words.replace_strict(places, default=blank - 1).to_numpy()
        return np.bincount(bins.astype(np.int64), minlength=blank + 1)

    def drift(self, counts: Ints) -> dict[str, object]:
        """The population stability index of rows with these counts, beside what chance gives."""
        both = np.array([self.counts, counts])
        # Half a row in each bin keeps an empty one from making the index infinite.
        smoothed = both[:, both.any(axis=0)] + 0.5
        before, now = smoothed / smoothed.sum(axis=1, keepdims=True)
        psi = float(((now - before) * np.log(now / before)).sum())
        by_chance = _rare_chi_squared(max(len(now) - 1, 1)) * (1 / both.sum(axis=1)).sum()
        return {
            "feature": self.name,
            "psi": psi,
            "psi_by_chance": float(by_chance),
            "has_drifted": bool(psi > max(LARGE_PSI, by_chance)),
            "blank_share": counts[-1] / counts.sum(),
            "unseen_share": None if self.levels is None else counts[-2] / counts.sum(),
        }


def _rare_chi_squared(freedom: int) -> float:
    """The value that only FALSE_ALARMS exceed, by Wilson and Hilferty's formula: up to 4% high."""
    variance = 2 / (9 * freedom)
    return freedom * NormalDist(1 - variance, variance**0.5).inv_cdf(1 - FALSE_ALARMS) ** 3
