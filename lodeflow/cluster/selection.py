"""Choosing the settings of a clustering from the data."""

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import silhouette_score
from sklearn.neighbors import NearestNeighbors

SILHOUETTE_ROWS = 4_000  # the measure is quadratic in rows, and a sample tells it well enough


def silhouette(points: NDArray[np.float64], labels: NDArray[np.intp], seed: int) -> float | None:
    """How well apart the clusters lie, from -1 to 1. Noise does not count."""
    clustered = np.flatnonzero(labels >= 0)
    sample = np.random.default_rng(seed).permutation(clustered)[:SILHOUETTE_ROWS]
    if not 1 < len(np.unique(labels[sample])) < len(sample):
        return None
    return float(silhouette_score(points[sample], labels[sample]))


def knee_radius(points: NDArray[np.float64], min_samples: int) -> float:
    """The distance at which the sorted k-distance curve lies furthest below its chord."""
    neighbours = NearestNeighbors(n_neighbors=min(max(min_samples, 2), len(points))).fit(points)
    curve = np.sort(neighbours.kneighbors(points)[0][:, -1])
    chord = np.linspace(curve[0], curve[-1], len(curve))
    return max(float(curve[np.argmax(chord - curve)]), 1e-9)
