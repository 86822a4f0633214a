import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import cluster
from sklearn.utils.estimator_checks import check_estimator

import lodeflow as lf
from tests.naive import clustering as naive

COUNTERPARTS = [
    (lf.KMeans(2), cluster.KMeans(2)),
    (lf.AgglomerativeClustering(), cluster.AgglomerativeClustering()),
    (lf.DBSCAN(), cluster.DBSCAN()),
    (lf.DivisiveClustering(2), cluster.AgglomerativeClustering()),
    (lf.LeaderClustering(), cluster.AgglomerativeClustering()),
]


def failures(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("ours", "theirs"), COUNTERPARTS, ids=str)
def test_the_checks_that_scikit_learns_own_pass(ours, theirs):
    excused = failures(theirs)
    assert {name: why for name, why in failures(ours).items() if name not in excused} == {}


@pytest.mark.parametrize("estimator", [ours for ours, _ in COUNTERPARTS], ids=str)
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_missing_or_infinite_value_is_refused(estimator, value, message):
    points = np.random.default_rng(0).normal(size=(500, 2))
    points[1, 1] = value
    with pytest.raises(lf.LodeflowError, match=message):
        estimator.fit(points)


@pytest.mark.parametrize("kind", [lf.KMeans, lf.AgglomerativeClustering, lf.DivisiveClustering])
def test_one_point_makes_one_cluster_and_no_more(kind):
    assert kind(1).fit_predict([[3.0, 4.0]]).tolist() == [0]
    with pytest.raises(lf.LodeflowError, match="n_samples=1 should be >= n_clusters=2"):
        kind(2).fit([[3.0, 4.0]])


@given(naive.tables(most_rows=60), st.sampled_from([0, 0.5, 1, 2, 5]))
def test_leaders_follow_the_definition(points, threshold):
    fitted = lf.LeaderClustering(threshold).fit(points)
    assert fitted.labels_.tolist() == naive.leaders(points, threshold)
    assert (fitted.predict(points) == fitted.labels_).all()


def test_a_new_point_far_from_all_leaders_follows_the_nearest():
    assert lf.LeaderClustering(1).fit([[0], [10]]).predict([[7], [-5]]).tolist() == [1, 0]


def test_division_splits_the_cluster_of_the_greatest_error():
    fitted = lf.DivisiveClustering(3, random_state=0).fit([[0], [1], [100], [101], [110], [111]])
    labels = fitted.labels_
    assert (labels[::2] == labels[1::2]).all()
    assert (len(set(labels)), fitted.inertia_) == (3, 1.5)
    assert fitted.predict([[-9], [104], [107]]).tolist() == labels[::2].tolist()


def test_division_ends_at_the_distinct_points():
    assert len(set(lf.DivisiveClustering(4).fit_predict([[0.1]] * 3 + [[0.7]] * 3))) == 2
