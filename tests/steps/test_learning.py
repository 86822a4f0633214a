"""Segments, models and scores, on purchases whose structure is known."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import lodeflow as lf
from tests.shop import Shop, purchases

STEPS = {
    "customers": {"kind": "features", "input": "sales"},
    "history": {"kind": "features", "input": "sales", "label": {"churn": "28d"}},
    "churn": {"kind": "svm", "input": "history", "target": "churn"},
    "net": {"kind": "cnn", "input": "history", "target": "churn", "epochs": 5},
    "at_risk": {"kind": "score", "input": "customers", "model": "churn"},
    "at_risk_net": {"kind": "score", "input": "customers", "model": "net"},
    "tiers": {"kind": "segments", "input": "customers"},
}


def trained(folder, sales):
    shop = Shop(folder)
    shop.configure(STEPS)
    return shop.load(sales, "sales.parquet")


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("shop"), purchases())


def test_models_are_tested_beside_baselines_and_beat_chance(learned):
    scores = dict(
        learned.sql(
            "SELECT model, value FROM model_metrics WHERE split = 'test' AND metric = 'roc_auc'"
        )
    )
    assert set(scores) == {"churn", "net", "recency", "majority", "lda", "logistic"}
    assert scores["majority"] == 0.5
    assert min(scores["churn"], scores["net"]) > 0.7


def test_exactly_the_active_customers_are_scored(learned):
    active = learned.sql("SELECT entity FROM steps.customers WHERE recency_days <= 28 ORDER BY 1")
    assert 0 < len(active) < 300
    for step in ("at_risk", "at_risk_net"):
        scored = f"SELECT entity FROM predictions WHERE step = '{step}' AND score BETWEEN 0 AND 1"
        assert learned.sql(f"{scored} ORDER BY 1") == active
    assert sorted(learned.sql("SELECT DISTINCT prediction FROM predictions")) == [
        ("false",),
        ("true",),
    ]


def test_row_order_changes_no_result(learned, tmp_path):
    shuffled = trained(tmp_path, purchases().sample(fraction=1, shuffle=True, seed=1))
    for name in STEPS:
        assert shuffled.sql(f"FROM steps.{name}") == learned.sql(f"FROM steps.{name}"), name


def test_the_test_period_never_reaches_a_model(learned, tmp_path):
    sales = purchases()
    ((cutoff,),) = learned.sql("SELECT max(as_of) FROM steps.history")
    is_changed = pl.col("Date").is_between(cutoff, pl.col("Date").max(), closed="none")
    changed = trained(tmp_path, sales.remove(is_changed & pl.col("Customer").str.ends_with("1")))
    metrics = "FROM model_metrics WHERE split {} 'test' ORDER BY ALL"
    assert changed.sql(metrics.format("<>")) == learned.sql(metrics.format("<>"))
    assert changed.sql(metrics.format("=")) != learned.sql(metrics.format("="))


def test_the_estimators_are_public():
    points = np.array([[0.0], [1.0], [10.0], [11.0]])
    for estimator in (
        lf.KMeans(2, random_state=0),
        lf.AgglomerativeClustering(2),
        lf.DBSCAN(eps=2, min_samples=2),
    ):
        assert adjusted_rand_score([0, 0, 1, 1], estimator.fit_predict(points)) == 1
    assert lf.linkage(points, method="single")[:, 2].tolist() == [1, 1, 9]
    assert lf.SVC().fit(points, list("aabb")).predict([[9]]) == ["b"]
