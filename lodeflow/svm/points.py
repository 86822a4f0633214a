"""Tables of points, dense or sparse. SciPy is imported only for those that are its own."""

from typing import Any

import numpy as np

from lodeflow import importing
from lodeflow.arrays import Floats, Ints

Points = Any  # as `as_points` makes them

SAMPLED_ROWS = 128


def is_sparse(points: Points) -> bool:
    return hasattr(points, "nnz")


def csr(*arguments: Any, **options: Any) -> Points:
    with importing.alone:
        from scipy import sparse

    return sparse.csr_array(*arguments, **options)


def as_points(points: Any) -> Points:
    """A C-ordered float64 array, or a CSR array with sorted, distinct columns."""
    if not is_sparse(points):
        return np.ascontiguousarray(points, np.float64)
    points = csr(points, dtype=np.float64)
    if not points.has_canonical_format:
        points = points.copy()
        points.sum_duplicates()
    return points


def sample_of(points: Points) -> Points:
    return points[:: points.shape[0] // SAMPLED_ROWS + 1]


def medians(points: Points) -> Floats:
    """A centre that, unlike the mean, leaves a column of mostly zeros as it is."""
    count, width = points.shape
    if not is_sparse(points):
        return np.array(np.sort(points, axis=0)[count // 2]) if count else np.zeros(width)
    centre = np.zeros(width)
    columns, entries = np.unique(points.indices, return_counts=True)
    if len(common := columns[2 * entries >= count]):
        centre[common] = medians(points[:, common].toarray())
    return centre


def centred(points: Points, centre: Floats) -> Points:
    if not is_sparse(points):
        return points - centre
    count, moved = points.shape[0], np.flatnonzero(centre != 0)
    if not len(moved):
        return points
    starts = np.arange(count + 1) * len(moved)
    shift = np.tile(centre[moved], count), np.tile(moved, count), starts
    return points - csr(shift, points.shape)


def centred_entries(points: Points, centre: Floats) -> tuple[Floats, Ints, Ints]:
    """The values, columns and row starts of `points - centre`, without its zeros."""
    if is_sparse(points):
        points = centred(points, centre)
        return points.data, points.indices, points.indptr
    (count, width), cells = points.shape, np.flatnonzero(points != centre)
    columns, starts = cells % width, np.searchsorted(cells, np.arange(count + 1) * width)
    return points.ravel()[cells] - centre[columns], columns, starts
