"""From a list of merges to SciPy's linkage matrix, and from that to flat clusters."""

from typing import Any, NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.compiling import inner, lean


class Merges(NamedTuple):
    pairs: Ints  # any one row of each of the two clusters
    heights: Floats


def joined(parts: list[Merges]) -> Merges:
    nothing = Merges(np.empty((0, 2), np.int64), np.empty(0))
    return Merges(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def linkage_matrix(merges: Merges) -> Floats:
    order = np.argsort(merges.heights, kind="stable")
    matrix = np.zeros((len(order), 4))
    matrix[:, 2] = merges.heights[order]
    _number_clusters(merges.pairs[order], np.arange(2 * len(order) + 1), matrix)
    return matrix


def cut(matrix: Floats, *, count: int | None = None, height: float | None = None) -> Ints:
    """Labels from 0: of `count` clusters, or of those that the merges up to `height` make."""
    rows = len(matrix) + 1
    merges = np.count_nonzero(matrix[:, 2] <= (height or 0)) if count is None else rows - count
    tops = np.arange(rows + merges)
    _flatten(matrix, tops, np.zeros_like(tops))
    return tops[:rows]


@inner
def root_of(parents: Ints, member: Any) -> Any:
    """The root of a member's set. The path to it is halved on the way."""
    while parents[np.uint64(member)] != member:
        grandparent = parents[np.uint64(parents[np.uint64(member)])]
        parents[np.uint64(member)] = member = grandparent
    return member


@lean
def unite(parents: Ints, pairs: Ints, were_apart: Bools) -> None:
    """Join the sets of each pair, and point all members at their roots."""
    for pair in range(len(pairs)):
        left, right = root_of(parents, pairs[pair, 0]), root_of(parents, pairs[pair, 1])
        were_apart[pair] = left != right
        parents[max(left, right)] = min(left, right)
    for member in range(len(parents)):
        parents[member] = parents[parents[member]]


@lean
def _number_clusters(pairs: Ints, parents: Ints, matrix: Floats) -> None:
    rows = len(pairs) + 1
    for merge in range(len(pairs)):
        left, right = root_of(parents, pairs[merge, 0]), root_of(parents, pairs[merge, 1])
        parents[left] = parents[right] = rows + merge
        matrix[merge, 0], matrix[merge, 1] = min(left, right), max(left, right)
        for child in (left, right):
            matrix[merge, 3] += 1 if child < rows else matrix[child - rows, 3]


@lean
def _flatten(matrix: Floats, tops: Ints, labels: Ints) -> None:
    """Replace the rows in `tops` by their labels. `labels` gets each top's, plus one."""
    rows = len(matrix) + 1
    for merge in range(len(tops) - rows - 1, -1, -1):
        tops[int(matrix[merge, 0])] = tops[int(matrix[merge, 1])] = tops[rows + merge]
    count = 0
    for row in range(rows):
        if not labels[tops[row]]:
            labels[tops[row]] = count = count + 1
        tops[row] = labels[tops[row]] - 1
