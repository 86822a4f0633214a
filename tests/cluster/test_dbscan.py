import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.neighbors import NearestNeighbors

import lodeflow as lf
from lodeflow.cluster.dbscan import k_distances, nearest_label
from tests.naive import clustering as naive


@given(
    naive.tables(most_rows=400),
    st.sampled_from([0.1, 0.3, 0.5, 1, 2, 3, 5, 9]),
    st.integers(1, 40),
    st.sampled_from([None, 0, -1]),
)
def test_labels_follow_the_definition(points, eps, min_samples, least_weight):
    weights = np.ones(len(points))
    if least_weight is not None:
        weights = np.random.default_rng(0).integers(least_weight, 4, len(points))
    labels, is_core = naive.dbscan(points, eps, min_samples, weights)
    found = lf.DBSCAN(eps, min_samples=min_samples)
    found.fit(points, sample_weight=None if least_weight is None else weights)
    assert found.core_sample_indices_.tolist() == np.flatnonzero(is_core).tolist()
    assert found.labels_.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("rows", "width", "eps", "decimals"),
    [(20_000, 2, 0.1, 1), (20_000, 3, 0.3, 9), (6_000, 10, 2.2, 9), (3_000, 40, 7, 9)],
)
def test_labels_equal_scikit_learns(rows, width, eps, decimals):
    points = make_blobs(rows, width, centers=6, random_state=0)[0].round(decimals)
    ours, theirs = (kind(eps).fit(points) for kind in (lf.DBSCAN, cluster.DBSCAN))
    assert 0 < len(theirs.core_sample_indices_) < (theirs.labels_ >= 0).sum() < rows
    assert np.array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
    assert np.array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("step", [1, 1 + 1e-9])
def test_a_wide_table_is_exact_at_the_radius(step):
    points = np.diag(np.full(12, 3.0 * step)) + 1000
    labels = lf.DBSCAN(3, min_samples=2).fit_predict(np.vstack([points, np.full(12, 1000)]))
    assert labels.tolist() == [0 if step == 1 else -1] * 13


def test_points_that_are_all_neighbours_need_little_memory():
    points = np.random.default_rng(0).normal(size=(200_000, 3))
    lf.DBSCAN().fit(points[:100])
    tracemalloc.start()
    labels = lf.DBSCAN(eps=100).fit_predict(points)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert not labels.any()
    assert peak < 200e6


def test_an_automatic_radius_finds_blobs_among_noise():
    points = make_blobs(900, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)[0]
    strays = [[50, 50], [-30, 10], [10, -40]]
    found = lf.DBSCAN("auto").fit(np.vstack([points, strays]))
    assert found.labels_.max() == 2
    assert found.labels_[-3:].tolist() == [-1] * 3
    assert found.k_distances_[0] < found.eps_ < found.k_distances_[-1]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_new_point_joins_the_nearest_core_point_within_reach(metric):
    fitted = lf.DBSCAN(1, min_samples=3, metric=metric).fit([[0], [1], [2], [10], [11], [12]])
    assert fitted.predict([[2], [2.1], [10.5], [6]]).tolist() == [0, -1, 1, -1]


@pytest.mark.parametrize("shape", [(300, 3), (4_500, 2), (4_500, 30)])
def test_each_search_for_neighbours_finds_scikit_learns(shape):
    points, new = np.split(np.random.default_rng(0).normal(size=shape), [-100])
    distances, nearest = NearestNeighbors(n_neighbors=5).fit(points).kneighbors(np.r_[new, points])
    assert k_distances(points, 5) == pytest.approx(np.sort(distances[100:, 4]))
    reach = np.median(distances[:100, 0])
    expected = np.where(distances[:100, 0] <= reach, nearest[:100, 0], -1)
    assert (nearest_label(new, points, np.arange(len(points)), reach) == expected).all()
