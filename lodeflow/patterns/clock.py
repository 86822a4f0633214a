"""Times and gaps as whole ticks, so that every comparison is exact."""

from datetime import timedelta
from fractions import Fraction
from math import floor, log10
from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Ints
from lodeflow.errors import ConfigError, InputError

TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
FOR_EVER = np.uint64(2**64 - 1)
LARGEST_EXACT_TICK = 2e15  # up to here a scaled float rounds to the decimal that was written


class Clock(NamedTuple):
    """A time column as ticks."""

    ticks: Ints
    ticks_per_unit: Fraction  # the unit is a second, or 1 for numeric time
    is_temporal: bool

    def span(self, name: str, gap: timedelta | float | None) -> np.uint64:
        """The gap called `name` in ticks. No gap is one that nothing exceeds."""
        if gap is None:
            return FOR_EVER
        if gap and isinstance(gap, timedelta) != self.is_temporal:
            raise ConfigError(
                f"{name}: the times are timestamps, so give a duration such as 30d, not a number."
                if self.is_temporal
                else (
                    f"{name}: the times are numbers or positions, so give a number, not a duration."
                )
            )
        if isinstance(gap, timedelta):
            units = Fraction(gap // timedelta(microseconds=1), 10**6)
        else:
            units = Fraction(str(gap))
        return np.uint64(min(floor(units * self.ticks_per_unit), int(FOR_EVER)))


def read_clock(time: pl.Series, largest: float | None = None) -> Clock:
    """Convert timestamps, dates, durations or numbers, none of them null.

    Columns of fractions get the same ticks if they are given the `largest` size among them all.
    """
    if time.dtype == pl.Date:
        time = time.cast(pl.Datetime("ms"))
    if isinstance(time.dtype, pl.Datetime | pl.Duration):
        per_second = Fraction(TICKS_PER_SECOND[time.dtype.time_unit])
        return Clock(time.to_physical().to_numpy(), per_second, is_temporal=True)
    if time.dtype.is_integer() or time.is_empty():
        return Clock(time.cast(pl.Int64).to_numpy(), Fraction(1), is_temporal=False)
    if not time.dtype.is_numeric():
        raise InputError(
            f'Column "{time.name}" is of type {time.dtype}, which has no sure order in time. '
            "Convert it to timestamps or numbers."
        )
    # By way of text, a single-precision 0.1 stays 0.1.
    numbers = (
        (time.cast(pl.String) if time.dtype == pl.Float32 else time).cast(pl.Float64).to_numpy()
    )
    largest = largest or float(np.abs(numbers).max())
    if not np.isfinite(largest):
        raise InputError(f'Column "{time.name}" holds an infinite time.')
    scale = Fraction(10) ** floor(log10(LARGEST_EXACT_TICK) - log10(max(largest, 1e-100)))
    return Clock(np.rint(numbers * float(scale)).astype(np.int64), scale, is_temporal=False)
