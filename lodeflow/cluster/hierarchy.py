"""Agglomerative clustering, as SciPy's linkage matrix."""

from math import isqrt
from typing import Any

import numpy as np

from lodeflow import importing, resources
from lodeflow.arrays import Floats, Ints, for_kernels, refuse_unusable
from lodeflow.cluster import spatial_linkage
from lodeflow.cluster.chain_kernel import METHODS
from lodeflow.cluster.chain_linkage import along_chains, check_memory
from lodeflow.cluster.distances import WIDE
from lodeflow.cluster.duplicates import distinct_rows
from lodeflow.cluster.merges import Merges, joined, linkage_matrix
from lodeflow.cluster.tree import build_tree
from lodeflow.errors import ConfigError, InputError, suggest

SPATIAL = ("ward", "single")  # the linkages that can do without a matrix
SMALL_MATRIX, LARGE_MATRIX = 5_000, 20_000  # rows; the first fits any memory limit


def linkage(X: Any, method: str = "ward", metric: Any = "euclidean") -> Floats:  # noqa: N803
    """SciPy's linkage matrix of the rows of `X`, or of a condensed distance matrix.

    `method` is ward, single, complete or average. `metric` is one of SciPy's, or "precomputed"
    for a square distance matrix.
    """
    if method not in METHODS:
        raise ConfigError(f'There is no linkage "{method}". {suggest(method, METHODS)}')
    values = for_kernels(X)
    if values.ndim not in (1, 2) or not values.size:
        raise InputError("X must be a table of points, or a condensed distance matrix.")
    refuse_unusable(values)
    if values.ndim == 1:
        return _from_distances(values, method)
    if metric == "euclidean":
        return from_points(values, method)
    with importing.alone:
        from scipy.spatial.distance import pdist, squareform

    if metric == "precomputed":
        if values.shape != values.T.shape or not np.allclose(values, values.T):
            raise InputError("A distance matrix must be square and symmetric.")
        return _from_distances(squareform(values, checks=False), method)
    if method == "ward":
        raise ConfigError("Ward's linkage needs the metric euclidean.")
    check_memory(len(values), method)
    distances = pdist(values, metric)
    if not np.isfinite(distances).all():
        raise InputError(f"The metric {metric} is undefined for some pairs of rows.")
    return _from_distances(distances, method)


def from_points(points: Floats, method: str, weights: Ints | None = None) -> Floats:
    """Equal rows merge first, at height 0. A row of weight w counts as w rows."""
    rows, kinds = distinct_rows(points)
    copies = np.flatnonzero(rows[kinds] != np.arange(len(points)))
    equals = Merges(np.column_stack([rows[kinds[copies]], copies]), np.zeros(len(copies)))
    distinct, sizes = points[rows], np.bincount(kinds, weights).astype(float)
    if points.shape[1] >= WIDE and (method not in SPATIAL or _affords_a_matrix(len(rows))):
        merges = along_chains(distinct, np.empty(0), sizes, method)
    elif method == "ward":
        merges = spatial_linkage.ward(distinct, sizes)
    elif method == "single":
        merges = spatial_linkage.single(distinct)
    else:
        order = build_tree(distinct).rows  # neighbours are measured together
        rows, merges = rows[order], along_chains(distinct[order], np.empty(0), sizes[order], method)
    return linkage_matrix(joined([equals, Merges(rows[merges.pairs], merges.heights)]))


def _affords_a_matrix(count: int) -> bool:
    return count <= SMALL_MATRIX or (
        count <= LARGE_MATRIX and 8 * count**2 <= resources.whole_budget() / 4
    )


def _from_distances(condensed: Floats, method: str) -> Floats:
    count = (1 + isqrt(1 + 8 * len(condensed))) // 2
    if count * (count - 1) // 2 != len(condensed):
        raise InputError(f"No condensed distance matrix has {len(condensed):,} entries.")
    if condensed.min(initial=0) < 0:
        raise InputError("A distance cannot be negative.")
    return linkage_matrix(along_chains(np.empty((count, 0)), condensed, np.ones(count), method))
