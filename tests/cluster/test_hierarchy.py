import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score

import lodeflow as lf
from lodeflow.cluster.merges import cut
from tests.naive import clustering as naive

METHODS = ["ward", "single", "complete", "average"]


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=40)
@given(naive.tables(most_rows=80), st.booleans())
def test_every_merge_joins_a_closest_pair(method, points, from_distances):
    given = pdist(points) if from_distances and len(points) > 1 else points
    naive.check_linkage(points, lf.linkage(given, method), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", ["narrow", "wide", "growing gaps", "shrinking gaps", "far"])
def test_heights_and_cuts_equal_scipys(method, shape):
    noise = np.random.default_rng(0).normal(size=(2000, 40))
    gaps = np.cumsum(np.sort(np.abs(noise[:1000, :1]), axis=0), axis=0)
    points = {
        "narrow": noise[:, :3],
        "wide": noise[:700],
        "growing gaps": gaps,
        "shrinking gaps": gaps[::-1],
        "far": noise[:, :2] * 100 + 1e9,
    }[shape]
    ours, theirs = lf.linkage(points, method), hierarchy.linkage(points, method)
    assert hierarchy.is_valid_linkage(ours)
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    by_count = hierarchy.fcluster(theirs, 7, "maxclust")
    by_height = hierarchy.fcluster(theirs, ours[-20:-18, 2].mean(), "distance")
    assert adjusted_rand_score(cut(ours, count=7), by_count) == 1
    assert adjusted_rand_score(cut(ours, height=ours[-20:-18, 2].mean()), by_height) == 1


@pytest.mark.parametrize("method", METHODS)
def test_wide_points_keep_their_copies_and_their_tiny_gaps(method):
    draw = np.random.default_rng(0)
    points = draw.normal(0, 1e3, (5, 30))[draw.integers(0, 5, 200)] + draw.normal(
        0, 1e-4, (200, 30)
    )
    points = points[draw.integers(0, 200, 300)]
    ours, theirs = lf.linkage(points, method), hierarchy.linkage(points, method)
    np.testing.assert_allclose(ours[:, 2], theirs[:, 2], rtol=1e-8)


def test_wide_points_too_many_for_a_matrix_get_the_same_tree(monkeypatch):
    points = np.random.default_rng(0).normal(size=(400, 30))
    monkeypatch.setattr("lodeflow.cluster.hierarchy._affords_a_matrix", lambda count: False)
    np.testing.assert_allclose(lf.linkage(points), hierarchy.ward(points))


def test_a_large_table_has_scipys_spanning_tree_and_all_its_squared_error():
    points = np.random.default_rng(0).integers(0, 200, (10_000, 2)).astype(float)
    assert (lf.linkage(points, "single")[:, 2] == hierarchy.single(points)[:, 2]).all()
    increases = lf.linkage(points)[:, 2] ** 2 / 2
    assert increases.sum() == pytest.approx(points.var(axis=0).sum() * len(points))


@pytest.mark.parametrize(
    "parameters",
    [
        {"n_clusters": 4},
        {"n_clusters": None, "distance_threshold": 3.0, "linkage": "complete"},
        {"n_clusters": 3, "metric": "precomputed", "linkage": "average"},
        {"n_clusters": 3, "metric": "manhattan", "linkage": "average"},
    ],
    ids=str,
)
def test_the_estimator_equals_scikit_learns(parameters):
    points = np.random.default_rng(0).normal(size=(200, 3))
    table = squareform(pdist(points)) if parameters.get("metric") == "precomputed" else points
    ours, theirs = (
        kind(**parameters).fit(table)
        for kind in (lf.AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert (ours.children_ == theirs.children_).all()
    assert ours.n_clusters_ == theirs.n_clusters_


def test_another_metric_equals_scipys():
    points = np.random.default_rng(0).normal(size=(60, 3))
    expected = hierarchy.linkage(points, "average", "cosine")
    np.testing.assert_allclose(lf.linkage(points, "average", "cosine"), expected)


def test_a_matrix_that_would_not_fit_is_refused():
    with pytest.raises(lf.LodeflowError, match="1,000,000 distinct rows needs about 8,000GB"):
        lf.AgglomerativeClustering(linkage="average").fit(np.arange(1e6)[:, None])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1.0], [np.nan]],), "NaN"),
        (([1.0, 2.0],), "No condensed distance matrix has 2"),
        (([1.0, -2.0, 1.0],), "negative"),
        (([[0, 1], [2, 0]], "single", "precomputed"), "symmetric"),
        (([[1.0], [2.0]], "wart"), 'Did you mean "ward"'),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(lf.LodeflowError, match=message):
        lf.linkage(*arguments)
