"""Clustering by the definitions, and tables that are hard on it."""

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import cdist


@st.composite
def tables(draw, most_rows=150, shapes=("noise", "blobs", "grid", "duplicates", "gaps")):
    rows, width = draw(st.integers(1, most_rows)), draw(st.sampled_from([1, 2, 3, 5, 9, 20]))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    noise = random.normal(size=(rows, width))
    points = {
        "noise": noise,
        "blobs": noise / 4 + 3 * random.integers(0, 3, (rows, 1)),
        "grid": random.integers(0, 6, (rows, width)).astype(float),
        "duplicates": noise[random.integers(0, min(rows, 7), rows)],
        "gaps": np.outer(np.arange(rows) ** 1.5, np.ones(width)),
    }[draw(st.sampled_from(shapes))]
    return points + draw(st.sampled_from([0, 0, 1e9]))


def lloyd(points, centres, iterations):
    """Returns None if a cluster falls empty."""
    for _ in range(iterations):
        labels = cdist(points, centres).argmin(axis=1)
        if len(set(labels)) < len(centres):
            return None
        centres = np.array([points[labels == c].mean(axis=0) for c in range(len(centres))])
    return cdist(points, centres).argmin(axis=1), centres


def dbscan(points, eps, min_samples, weights):
    is_near = cdist(points, points, "sqeuclidean") <= eps**2
    is_core = is_near @ weights >= min_samples
    labels = np.full(len(points), -1)
    for seed in np.flatnonzero(is_core):
        if labels[seed] < 0:
            label, reached = labels.max() + 1, [seed]
            while reached:
                if labels[row := reached.pop()] < 0:
                    labels[row] = label
                    reached += list(np.flatnonzero(is_near[row] & is_core[row] & (labels < 0)))
    return labels, is_core


def leaders(points, threshold):
    found, labels = [], []
    for point in points:
        near = [n for n, leader in enumerate(found) if sum((point - leader) ** 2) <= threshold**2]
        labels.append(near[0] if near else len(found))
        found += [] if near else [point]
    return labels


def check_linkage(points, matrix, method):
    """Replay the merges: each must join two clusters that are as close as any two are."""
    points = points - points[0]
    distances = cdist(points, points)
    clusters = {row: [row] for row in range(len(points))}

    def apart(one, two):
        if method == "ward":
            gap = np.linalg.norm(points[one].mean(axis=0) - points[two].mean(axis=0))
            return gap * np.sqrt(2 * len(one) * len(two) / (len(one) + len(two)))
        summary = {"single": np.min, "complete": np.max, "average": np.mean}[method]
        return summary(distances[np.ix_(one, two)])

    between = np.full((2 * len(points),) * 2, np.inf)
    between[: len(points), : len(points)] = distances + np.diag(np.full(len(points), np.inf))
    assert len(matrix) == len(points) - 1
    for new, (left, right, height, size) in enumerate(matrix, len(points)):
        pair = [int(left), int(right)]
        assert np.allclose([between[*pair], between.min()], height, rtol=1e-9, atol=1e-9)
        merged = clusters.pop(pair[0]) + clusters.pop(pair[1])
        assert size == len(merged)
        between[pair] = between[:, pair] = np.inf
        for name, members in clusters.items():
            between[new, name] = between[name, new] = apart(merged, members)
        clusters[new] = merged
