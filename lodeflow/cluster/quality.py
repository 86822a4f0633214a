"""How good a clustering is, and how good one of structureless points would look.

The measures are scikit-learn's, which takes longer to import than a small step does to run.
"""

from collections.abc import Sequence

import numpy as np

from lodeflow.arrays import Bools, Floats, Ints, for_kernels
from lodeflow.cluster.distances import Squares
from lodeflow.cluster.kmeans import kmeans, sample_rows
from lodeflow.compiling import summing

# The silhouette is quadratic in the rows, and a sample tells it well enough.
SILHOUETTE_ROWS = 2_000
CHANCE_ROWS, COVARIANCE_ROWS = 1_000, 10_000
ROWS_AT_ONCE = 48  # whose distances to all the others stay in the cache
MOST_CLUSTERS_AT_ONCE = 1_000


def silhouettes(points: Floats, clusterings: Sequence[Ints]) -> list[float | None]:
    """The mean silhouette of each, from -1 to 1, without noise. It takes two clusters."""
    kinds = [np.unique(labels[labels >= 0]) for labels in clusterings]
    if (half := len(kinds) // 2) and sum(map(len, kinds)) > MOST_CLUSTERS_AT_ONCE:
        return silhouettes(points, clusterings[:half]) + silhouettes(points, clusterings[half:])
    members = [np.equal.outer(own, labels) for own, labels in zip(kinds, clusterings, strict=True)]
    totals = _total_distances(points, np.concatenate(members, dtype=float))
    bounds = np.cumsum([len(own) for own in kinds])[:-1]
    return list(map(_silhouette, members, np.split(totals, bounds)))


def _total_distances(points: Floats, members: Floats) -> Floats:
    """From each cluster's points, to each point."""
    squares, totals = Squares(points), np.zeros(members.shape)
    # Each pair once: a block of rows against itself and the later ones.
    for first in range(0, len(points), ROWS_AT_ONCE):
        stop = first + ROWS_AT_ONCE
        distances = squares.roughly(slice(first, stop), first)
        np.sqrt(np.abs(distances, out=distances), out=distances)
        totals[:, first:stop] += members[:, first:] @ distances.T
        totals[:, stop:] += members[:, first:stop] @ distances[:, ROWS_AT_ONCE:]
    return totals


def _silhouette(is_member: Bools, totals: Floats) -> float | None:
    sizes, is_clustered = is_member.sum(axis=1), is_member.any(axis=0)
    if not 1 < len(sizes) < sizes.sum():
        return None
    companions = sizes @ is_member - 1
    inside = (totals * is_member).sum(axis=0) / np.maximum(companions, 1)
    outside = np.where(is_member, np.inf, totals / sizes[:, None]).min(axis=0)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300)
    return float(np.mean(scores * (companions > 0), where=is_clustered))


def centres_and_squares(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """The mean of each label from 0, and each point's squared distance from that of its own."""
    sizes, squares = np.maximum(np.bincount(labels), 1.0), np.empty(len(points))
    centres = np.zeros((len(sizes), points.shape[1]))
    _centre(for_kernels(points), for_kernels(labels, np.int64), sizes, centres, squares)
    return centres, squares


@summing
def _centre(points: Floats, labels: Ints, sizes: Floats, centres: Floats, squares: Floats) -> None:
    for row in range(len(points)):
        own = np.uint64(labels[row])
        for column in range(points.shape[1]):
            centres[own, column] += points[row, column]
    for label in range(len(sizes)):
        for column in range(points.shape[1]):
            centres[label, column] /= sizes[label]
    for row in range(len(points)):
        own, square = np.uint64(labels[row]), 0.0
        for column in range(points.shape[1]):
            gap = points[row, column] - centres[own, column]
            square += gap * gap
        squares[row] = square


def squared_error(points: Floats, labels: Ints) -> float:
    """Noise does not count."""
    return float(centres_and_squares(points, labels + 1)[1].sum(where=labels >= 0))


def davies_bouldin(points: Floats, labels: Ints) -> float | None:
    sizes = np.bincount(labels + 1)
    clusters = np.flatnonzero(sizes[1:]) + 1
    if not 1 < len(clusters) < sizes[1:].sum():
        return None
    centres, squares = centres_and_squares(points, labels + 1)
    spreads = np.bincount(labels + 1, np.sqrt(squares))[clusters] / sizes[clusters]
    gaps = np.array([np.linalg.norm(centres[clusters] - own, axis=1) for own in centres[clusters]])
    ratios = np.add.outer(spreads, spreads) / np.where(gaps > 0, gaps, np.inf)
    return float(ratios.max(axis=1).mean())


def adjusted_rand_index(first: Ints, second: Ints) -> float:
    """1 where two clusterings agree, and about 0 by chance. Noise counts as a cluster."""

    def pairs(labels: Ints) -> int:
        sizes = np.unique_counts(labels).counts
        return int((sizes * (sizes - 1)).sum())

    both, ours, theirs = pairs(first * (second.max() + 2) + second), pairs(first), pairs(second)
    if both == ours == theirs:
        return 1.0
    expected = ours * theirs / (len(first) * (len(first) - 1))
    return (both - expected) / ((ours + theirs) / 2 - expected)


def kmeans_silhouettes(points: Floats, counts: Sequence[int], seed: int) -> Floats:
    """For each number of clusters."""
    sample = points[sample_rows(len(points), CHANCE_ROWS, seed)]
    clusterings = [kmeans(sample, min(k, len(sample)), 3, seed).labels for k in counts]
    return np.array([score or 0.0 for score in silhouettes(sample, clusterings)])


def chance_silhouettes(points: Floats, counts: Sequence[int], seed: int) -> Floats:
    """What k-means gets from one cloud with the same covariance: a bell or a box, if better."""
    sample = points[sample_rows(len(points), COVARIANCE_ROWS, seed)]
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(sample.T)))
    random, shape = np.random.default_rng(seed), (min(len(points), CHANCE_ROWS), len(variances))
    bell, box = random.normal(size=shape), random.uniform(size=shape)
    scale = np.sqrt(variances.clip(0))
    return np.maximum(*(kmeans_silhouettes(each * scale, counts, seed) for each in (bell, box)))
