"""The measures of a clustering, beside scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

from lodeflow.cluster import quality


@pytest.mark.parametrize("seed", range(6))
def test_the_measures_are_scikit_learns_without_the_noise(seed, monkeypatch):
    monkeypatch.setattr(quality, "MOST_CLUSTERS_AT_ONCE", 12)
    draw = np.random.default_rng(seed)
    points = draw.normal(1e4, 2, (30 + 27 * seed, 1 + seed)).round()
    clusterings = [draw.integers(-1, k, len(points)) for k in (2, 5, 19)]
    clusterings[1][clusterings[1] == 3] = 4
    for labels, found in zip(clusterings, quality.silhouettes(points, clusterings), strict=True):
        clustered = points[labels >= 0] - 1e4, labels[labels >= 0]
        assert found == pytest.approx(metrics.silhouette_score(*clustered), abs=1e-7)
        assert quality.davies_bouldin(points, labels) == pytest.approx(
            metrics.davies_bouldin_score(*clustered)
        )
        assert quality.adjusted_rand_index(labels, clusterings[0]) == pytest.approx(
            metrics.adjusted_rand_score(labels, clusterings[0])
        )


def test_one_cluster_has_no_silhouette():
    labels = [np.array([0, 0, -1]), np.full(3, -1)]
    assert quality.silhouettes(np.eye(3), labels) == [None, None]
