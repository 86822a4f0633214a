"""Divisive clustering: 2-means splits the cluster of the greatest squared error, over and over."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.cluster.kmeans import kmeans, nearest_centre


class Splits(NamedTuple):
    """Split `i` divides cluster `parents[i]`. What is nearer its second centre becomes `i + 1`."""

    parents: Ints
    centres: Floats  # (split, 2, column)

    def first(self, count: int) -> "Splits":
        return Splits(self.parents[:count], self.centres[:count])

    def assign(self, points: Floats) -> Ints:
        labels = np.zeros(len(points), np.int64)
        for new, (parent, centres) in enumerate(zip(self.parents, self.centres, strict=True), 1):
            _divide(points, labels, parent, centres, new)
        return labels


def divide(points: Floats, k: int, restarts: int, seed: int) -> Splits:
    """Into `k` clusters, or into as many as there are distinct points."""
    labels, errors = np.zeros(len(points), np.int64), [scatter(points)]
    parents, centres = [], []
    while len(errors) < k and max(errors) > 0:
        parents.append(parent := int(np.argmax(errors)))
        centres.append(kmeans(points[labels == parent], 2, restarts, seed).centres)
        _divide(points, labels, parent, centres[-1], new := len(errors))
        errors[parent] = scatter(points[labels == parent])
        errors.append(scatter(points[labels == new]))
    return Splits(np.array(parents, np.int64), np.reshape(centres, (-1, 2, points.shape[1])))


def scatter(points: Floats) -> float:
    """The squared error about the mean. Starting from a point makes it 0 for duplicates."""
    return float((points - points[0]).var(axis=0).sum() * len(points)) if len(points) else 0.0


def _divide(points: Floats, labels: Ints, parent: int, centres: Floats, new: int) -> None:
    if len(rows := np.flatnonzero(labels == parent)):
        labels[rows[nearest_centre(points[rows], centres).labels == 1]] = new
