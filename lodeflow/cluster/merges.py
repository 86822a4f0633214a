"""From a list of merges to SciPy's linkage matrix, and from that to flat clusters."""

from typing import NamedTuple

import numpy as np
from numba import njit

from lodeflow.cluster.arrays import Bools, Floats, Ints
from lodeflow.compiling import compiled


class Merges(NamedTuple):
    pairs: Ints  # any one row of each of the two clusters
    heights: Floats


def joined(parts: list[Merges]) -> Merges:
    nothing = Merges(np.empty((0, 2), np.int64), np.empty(0))
    return Merges(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def linkage_matrix(merges: Merges) -> Floats:
    order = np.argsort(merges.heights, kind="stable")
    return _number_clusters(merges.pairs[order], merges.heights[order])


def cut(matrix: Floats, *, count: int | None = None, height: float | None = None) -> Ints:
    """Labels from 0: of `count` clusters, or of those that the merges up to `height` make."""
    if count is None:
        assert height is not None
        return _flatten(matrix, int(np.count_nonzero(matrix[:, 2] <= height)))
    return _flatten(matrix, len(matrix) + 1 - count)


@njit(inline="always")
def _find(parents: Ints, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@compiled()
def unite(parents: Ints, pairs: Ints) -> Bools:
    """Join the sets of each pair, and point all members at their roots. Says which were apart."""
    were_apart = np.empty(len(pairs), np.bool_)
    for pair in range(len(pairs)):
        left, right = _find(parents, pairs[pair, 0]), _find(parents, pairs[pair, 1])
        were_apart[pair] = left != right
        parents[max(left, right)] = min(left, right)
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]
    return were_apart


@compiled()
def _number_clusters(pairs: Ints, heights: Floats) -> Floats:
    rows = len(pairs) + 1
    matrix, parents = np.empty((len(pairs), 4)), np.arange(2 * rows)
    for merge in range(len(pairs)):
        left, right = _find(parents, pairs[merge, 0]), _find(parents, pairs[merge, 1])
        parents[left] = parents[right] = rows + merge
        matrix[merge, 0], matrix[merge, 1] = min(left, right), max(left, right)
        matrix[merge, 2], matrix[merge, 3] = heights[merge], 0
        for child in (left, right):
            matrix[merge, 3] += 1 if child < rows else matrix[child - rows, 3]
    return matrix


@compiled()
def _flatten(matrix: Floats, merges: int) -> Ints:
    rows = len(matrix) + 1
    tops, labels = np.arange(rows + merges), np.zeros(rows + merges, np.int64)  # of label + 1
    for merge in range(merges - 1, -1, -1):
        tops[int(matrix[merge, 0])] = tops[int(matrix[merge, 1])] = tops[rows + merge]
    count = 0
    for row in range(rows):
        if not labels[tops[row]]:
            labels[tops[row]] = count = count + 1
        tops[row] = labels[tops[row]] - 1
    return tops[:rows]
