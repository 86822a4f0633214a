"""Hartigan's leader algorithm: in one pass, a point follows the first leader near it, or leads."""

from typing import NamedTuple

import numpy as np

from lodeflow import progress
from lodeflow.arrays import Floats, Ints
from lodeflow.cluster.kmeans import nearest_centre
from lodeflow.cluster.tree import padded
from lodeflow.compiling import lean
from lodeflow.lanes import WIDTH, at_most, filled, first_lane, load

ROWS_BETWEEN_REPORTS = 8_192


class Following(NamedTuple):
    labels: Ints
    leaders: Floats


def lead(points: Floats, threshold: float) -> Following:
    leaders, labels = np.full((points.shape[1], 0), np.inf), np.empty(len(points), np.int64)
    for first in progress.track("following", range(0, len(points), ROWS_BETWEEN_REPORTS)):
        rows = slice(first, first + ROWS_BETWEEN_REPORTS)
        room = np.full((len(leaders), len(labels[rows]) + WIDTH), np.inf)
        grown = np.hstack([leaders, room])
        count = _follow(points[rows], grown, leaders.shape[1], threshold**2, True, labels[rows])
        leaders = grown[:, :count]
    return Following(labels, leaders.T.copy())


def follow(points: Floats, leaders: Floats, threshold: float) -> Ints:
    """New points cannot lead, so one that is near no leader follows the nearest."""
    labels = np.empty(len(points), np.int64)
    _follow(points, padded(leaders.T, np.inf), len(leaders), threshold**2, False, labels)
    if (is_far := labels < 0).any():
        labels[is_far] = nearest_centre(points[is_far], leaders).labels
    return labels


@lean
def _follow(
    points: Floats, leaders: Floats, count: int, limit: float, may_lead: bool, labels: Ints
) -> int:
    """`leaders` is (column, leader), and infinite past the `count`. Returns the new count."""
    width, stride = leaders.shape
    for row in range(len(points)):
        labels[row] = -1
        for start in range(0, count, WIDTH):
            squares = filled(0.0)
            for column in range(width):
                gaps = load(leaders, column * stride + start) - points[row, column]
                squares = squares + gaps * gaps
            bits = at_most(squares, limit)
            if bits:
                labels[row] = start + first_lane(bits)
                break
        if labels[row] < 0 and may_lead:
            for column in range(width):
                leaders[column, count] = points[row, column]
            labels[row] = count
            count += 1
    return count
