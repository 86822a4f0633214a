"""LIBSVM's format, as the columns label, x1, x2, ..."""

import re

import pyarrow as pa

from lodeflow import importing
from lodeflow.ingest import limits
from lodeflow.ingest.grid import Grid, batch_of
from lodeflow.ingest.text import File

LINE = re.compile(r"[-+]?[\d.eE+-]+(\s+\d+:[\d.eE+-]+)+\s*(#.*)?\s*")


def read_libsvm(file: File) -> Grid:
    with importing.alone:
        from sklearn.datasets import load_svmlight_file

    try:
        with file.open() as stream:
            features, labels = load_svmlight_file(stream, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise file.error(f"it is not valid LIBSVM: {error}") from None
    rows, width = features.shape
    if width > limits.COLUMNS or rows * width > limits.DENSE_CELLS:
        raise file.error(
            f"it has {rows:,} rows of {width:,} features; the limits are "
            f"{limits.COLUMNS:,} columns and {limits.DENSE_CELLS:,} cells."
        )
    first = 0 if features[:, 0].nnz else 1
    cells = [pa.array(column) for column in (labels, *features.toarray("F").T[first:])]
    names = ["label", *(f"x{index}" for index in range(first, width))]
    batch = batch_of(1, cells)
    return Grid(file, names, lambda: iter([batch]), [pa.float64()] * len(names), is_sparse=True)
