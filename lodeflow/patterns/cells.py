"""Items as fixed-width cells, which a kernel can copy straight into an Arrow column."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from lodeflow.arrays import Ints

# A table that is no frame yet, since pandas would need a copy of what Polars has held.
Columns = dict[str, pl.Series | NDArray[Any]]

COPIED = (pl.Int64, pl.UInt32)  # each further type would be compiled for anew
SIXTEEN_BYTES = np.complex128  # only ever copied, never computed with


def to_cells(items: pl.Series) -> NDArray[Any]:
    """A cell per item: the number itself, Arrow's view of a text, or else the item's place."""
    if items.dtype in COPIED:
        return items.to_numpy(writable=True)
    if items.dtype == pl.String and len(items):
        views = as_arrow(items)
        return np.frombuffer(
            views.buffers()[1], SIXTEEN_BYTES, len(views), 16 * views.offset
        ).copy()
    return np.arange(len(items), dtype=np.uint32)


def from_cells(cells: NDArray[Any], items: pl.Series) -> pl.Series:
    """The items that `cells`, copied from `to_cells(items)`, stand for."""
    if items.dtype in COPIED:
        return pl.Series(cells)
    if cells.dtype == SIXTEEN_BYTES:
        buffers = [None, pa.py_buffer(cells), *as_arrow(items).buffers()[2:]]
        return pl.Series(pa.Array.from_buffers(pa.string_view(), len(cells), buffers))
    return items.gather(pl.Series(cells))


def nest(values: pl.Series, offsets: Ints) -> pl.Series:
    """Cut `values` into lists at `offsets`, without copying."""
    # From buffers, since Arrow imports pandas to look at an array of NumPy's.
    members, bounds = as_arrow(values), pa.py_buffer(np.ascontiguousarray(offsets, np.int64))
    kind = pa.large_list(members.type)
    lists = pl.Series(
        pa.Array.from_buffers(kind, len(offsets) - 1, [None, bounds], children=[members])
    )
    return lists if lists.dtype == pl.List(values.dtype) else lists.cast(pl.List(values.dtype))


def as_arrow(column: pl.Series) -> pa.Array:
    return column.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
