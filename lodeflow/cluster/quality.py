"""How good a clustering is, and how good one of structureless points would look."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import davies_bouldin_score

from lodeflow.cluster.arrays import Floats, Ints
from lodeflow.cluster.kmeans import kmeans

# The silhouette is quadratic in the rows, and a sample tells it well enough.
SILHOUETTE_ROWS = 2_000
CHANCE_ROWS = 1_000


def sample_rows(count: int, most: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))


class Silhouettes:
    """Mean silhouettes, from -1 to 1, of any number of clusterings of the same points."""

    def __init__(self, points: Floats, seed: int) -> None:
        self._rows = sample_rows(len(points), SILHOUETTE_ROWS, seed)
        self._distances = squareform(pdist(points[self._rows]))

    def of(self, labels: Ints) -> float | None:
        """Noise does not count. With under two clusters there is no silhouette."""
        labels = labels[self._rows]
        is_member = np.equal.outer(labels, np.unique(labels[labels >= 0]))
        if not 1 < is_member.shape[1] < is_member.sum():
            return None
        sizes = is_member.sum(axis=0)
        totals = (self._distances @ is_member.astype(float))[labels >= 0]
        is_member = is_member[labels >= 0]
        companions = is_member @ sizes - 1
        inside = totals[is_member] / np.maximum(companions, 1)
        outside = np.where(is_member, np.inf, totals / sizes).min(axis=1)
        scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300)
        return float(np.mean(scores * (companions > 0)))


def davies_bouldin(points: Floats, labels: Ints) -> float | None:
    clustered = labels >= 0
    if not 1 < len(np.unique(labels[clustered])) < clustered.sum():
        return None
    return float(davies_bouldin_score(points[clustered], labels[clustered]))


def kmeans_silhouette(points: Floats, k: int, seed: int) -> float:
    sample = points[sample_rows(len(points), CHANCE_ROWS, seed)]
    labels = kmeans(sample, min(k, len(sample)), 3, seed).labels
    return Silhouettes(sample, seed).of(labels) or 0.0


def chance_silhouette(points: Floats, k: int, seed: int) -> float:
    """What k-means gets from one cloud with the same covariance: a bell or a box, if better."""
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(points.T)))
    random, shape = np.random.default_rng(seed), (min(len(points), CHANCE_ROWS), len(variances))
    clouds = (random.normal(size=shape), random.uniform(size=shape))
    return max(kmeans_silhouette(cloud * np.sqrt(variances.clip(0)), k, seed) for cloud in clouds)
