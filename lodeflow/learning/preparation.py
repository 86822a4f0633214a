"""Numeric columns brought to one scale, in a form that can be stored as JSON."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from lodeflow.errors import TooLittleDataError

Floats = NDArray[np.float64]


def signed_log(values: Floats) -> Floats:
    """Tames the long tail of money and counts, and still allows for returns."""
    return np.sign(values) * np.log1p(np.abs(values))


class Preparation(BaseModel):
    """Takes the logarithm of each column, and standardises it. A blank becomes the mean."""

    columns: list[str]
    means: list[float]
    deviations: list[float]

    @classmethod
    def fit(cls, table: pl.DataFrame, columns: Sequence[str]) -> Self:
        """Learn from `table`, leaving out the columns that never vary."""
        varying = [
            name for name in dict.fromkeys(columns) if table[name].drop_nulls().n_unique() > 1
        ]
        if not varying:
            raise TooLittleDataError(f"All {len(table):,} rows are alike in {', '.join(columns)}.")
        logs = _logs(table, varying)
        means, deviations = np.nanmean(logs, axis=0), np.nanstd(logs, axis=0)
        return cls(columns=varying, means=means.tolist(), deviations=deviations.tolist())

    def transform(self, table: pl.DataFrame) -> Floats:
        return np.nan_to_num((_logs(table, self.columns) - self.means) / self.deviations)


def _logs(table: pl.DataFrame, columns: list[str]) -> Floats:
    return signed_log(table.select(pl.col(columns).cast(pl.Float64)).to_numpy(order="c"))
