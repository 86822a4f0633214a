"""Columns of any type as small integer codes."""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow.compute as pc

from lodeflow import threads
from lodeflow.patterns.arrays import Int32s

WORTH_SHARING = 100_000  # rows


class Codes(NamedTuple):
    """A column in which `codes[row]` points into the distinct `values`."""

    codes: Int32s
    values: pl.Series


def encode(column: pl.Series) -> Codes:
    """Number the distinct values of a column that has no nulls, in no particular order."""
    if column.is_empty():
        return Codes(np.empty(0, np.int32), column)
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        codes, values = encode(column.cast(pl.String))
        return Codes(codes, values.cast(column.dtype))
    encoded = pc.dictionary_encode(column.rechunk().to_arrow(compat_level=pl.CompatLevel.newest()))
    codes = encoded.indices.to_numpy(zero_copy_only=False, writable=True)
    return Codes(codes, pl.Series(encoded.dictionary))


def encode_items(column: pl.Series) -> Codes:
    """Like `encode`, on all threads. Small whole numbers are their own codes, so some go unused."""
    if column.dtype.is_integer() and column.dtype != pl.Int128 and not column.is_empty():
        numbers = column.to_numpy()
        if numbers.min() >= 0 and (highest := int(numbers.max())) < len(numbers):
            return Codes(
                numbers.astype(np.int32), pl.int_range(highest + 1, eager=True).cast(column.dtype)
            )
    if len(column) < WORTH_SHARING:
        return encode(column)
    parts = list(
        threads.pool().map(lambda rows: encode(column[slice(*rows)]), threads.split(len(column)))
    )
    renumbering, values = encode(pl.concat(part.values for part in parts))
    tables = np.split(renumbering, np.cumsum([len(part.values) for part in parts]))
    return Codes(
        np.concatenate(list(threads.pool().map(np.take, tables, [part.codes for part in parts]))),
        values,
    )


def encode_ids(column: pl.Series) -> Codes:
    """Like `encode`, and faster where equal values stand together, as ids mostly do."""
    opens_run = column.ne_missing(column.shift())
    if column.dtype.is_integer() and column.is_sorted():
        return Codes(
            column.rle_id().to_numpy(writable=True).view(np.int32), column.filter(opens_run)
        )
    if 2 * opens_run.sum() >= len(column):
        return encode(column)
    codes, values = encode(column.filter(opens_run))
    run_lengths = np.diff(opens_run.arg_true().to_numpy(), append=len(column))
    return Codes(np.repeat(codes, run_lengths), values)
