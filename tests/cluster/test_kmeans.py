import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

import lodeflow as lf
from lodeflow import threads
from lodeflow.cluster.kmeans import Lloyd, kmeans
from tests.naive import clustering as naive


@given(naive.tables(shapes=("noise", "blobs")), st.integers(1, 11), st.integers(1, 12))
def test_iterations_equal_the_textbooks(points, k, iterations):
    start = points[:k]
    if expected := naive.lloyd(points - points[0], start - points[0], iterations):
        found = lf.KMeans(len(start), init=start, max_iter=iterations, tol=0).fit(points)
        assert found.labels_.tolist() == expected[0].tolist()
        np.testing.assert_allclose(found.cluster_centers_ - points[0], expected[1], atol=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(naive.tables(), st.integers(1, 9))
def test_every_point_has_a_nearest_centre_despite_ties(points, k):
    found = lf.KMeans(min(k, len(points)), random_state=0).fit(points)
    distances = cdist(points, found.cluster_centers_)
    own = distances[np.arange(len(points)), found.labels_]
    np.testing.assert_allclose(own, distances.min(axis=1), atol=1e-5)
    assert found.inertia_ == pytest.approx((own**2).sum(), rel=1e-5, abs=1e-9)
    assert len(set(found.labels_)) == min(k, len(np.unique(points, axis=0)))


@pytest.mark.parametrize("shift", [0, 1e9])
@pytest.mark.parametrize("width", [2, 30])
def test_inertia_equals_scikit_learns_from_the_same_start(width, shift):
    points = make_blobs(30_000, width, centers=5, cluster_std=4, random_state=0)[0] + shift
    weights = np.random.default_rng(0).uniform(0, 2, len(points))
    ours, theirs = (
        kind(9, init=points[:9], n_init=1).fit(points, sample_weight=weights)
        for kind in (lf.KMeans, cluster.KMeans)
    )
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-9)
    assert ours.n_iter_ == theirs.n_iter_
    assert (ours.predict(points) == theirs.labels_).all()


@pytest.mark.parametrize("seed", range(5))
def test_seeds_are_scikit_learns_for_the_same_random_state(seed):
    points = make_blobs(1000 + seed, 1 + 2 * seed, centers=20, random_state=seed)[0]
    weights = np.random.default_rng(seed).integers(0, 3, len(points)).astype(float)
    expected, _ = cluster.kmeans_plusplus(points, 12, sample_weight=weights, random_state=seed)
    assert (Lloyd(points, weights).seeds(12, np.random.RandomState(seed)) == expected).all()


def test_an_empty_cluster_takes_the_farthest_point():
    points = np.array([[0.0], [1], [2], [10]])
    found = lf.KMeans(2, init=[[1], [100]]).fit(points)
    assert (found.cluster_centers_.tolist(), found.inertia_) == ([[1], [10]], 2)


def test_more_clusters_than_distinct_points_warns():
    with pytest.warns(ConvergenceWarning, match="Only 2 of 3"):
        assert lf.KMeans(3, random_state=0).fit([[0.1], [0.1], [0.1], [7]]).inertia_ < 1e-20


def test_an_outlier_that_the_sample_misses_spoils_nothing():
    points = np.random.default_rng(0).normal(size=(1000, 2))
    points[1] = 1e30
    found = lf.KMeans(3, init=points[:3], max_iter=5, tol=0).fit(points)
    assert (found.labels_ == naive.lloyd(points, points[:3], 5)[0]).all()


def test_restarts_keep_the_least_error():
    points = make_blobs(600, centers=25, random_state=0)[0]
    once, often = (lf.KMeans(25, n_init=n, random_state=0).fit(points).inertia_ for n in (1, 20))
    assert often < once


def test_the_thread_count_changes_no_result(monkeypatch):
    points = np.random.default_rng(0).normal(size=(40_000, 3))
    results = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        results.append(lf.KMeans(5, random_state=0).fit(points).cluster_centers_.tobytes())
    assert results[0] == results[1]


def test_restarts_on_a_sample_do_not_lose_a_tiny_far_cluster(monkeypatch):
    monkeypatch.setattr("lodeflow.cluster.kmeans.ROWS_TO_RESTART_ON", 100)
    monkeypatch.setattr("lodeflow.cluster.kmeans.ROWS_A_CENTRE", 1)
    points = make_blobs([2_000, 2_000, 2], centers=[[0, 0], [9, 0], [0, 900]], random_state=0)[0]
    assert sorted(np.bincount(kmeans(points, 3, 10, 0).labels)) == [2, 2_000, 2_000]
