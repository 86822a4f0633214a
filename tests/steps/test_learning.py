"""Churn, on purchases whose structure is known."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import lodeflow as lf
from tests.shop import Shop, purchases

STEPS = {
    "customers": {"kind": "features", "input": "sales"},
    "history": {"kind": "features", "input": "sales", "label": {"churn": "28d"}},
    "churn": {"kind": "svm", "input": "history", "C": 1},
    "at_risk": {"kind": "score", "input": "customers", "model": "churn"},
}
BY_WAY_OF_SQL = {
    "own": {
        "kind": "sql",
        "input": "history",
        "query": "select entity, as_of, recency_days, frequency / tenure_days as pace, churn "
        "from history",
    },
    "own_churn": {"kind": "svm", "input": "own", "target": "churn", "C": 1, "gamma": 0.1},
    "spend": {"kind": "svm", "input": "customers", "target": "monetary", "C": 9, "gamma": 0.03},
}


def trained(folder, sales, steps=STEPS):
    shop = Shop(folder)
    shop.configure(steps)
    return shop.load(sales, "sales.parquet")


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("shop"), purchases(), STEPS | BY_WAY_OF_SQL)


@pytest.mark.parametrize("step", ["churn", "own_churn"])
def test_churn_is_tested_on_the_last_period_beside_the_baselines(learned, step):
    tested = f"step = '{step}' AND split = 'test' AND metric = 'roc_auc'"
    scores = dict(learned.sql(f"SELECT model, value FROM model_metrics WHERE {tested}"))
    assert set(scores) == {step, "recency", "majority", "lda", "logistic"}
    assert scores["majority"] == 0.5
    assert scores[step] > 0.7
    last = "FROM steps.history WHERE as_of = (SELECT max(as_of) FROM steps.history)"
    ((wins,),) = learned.sql(
        f"SELECT avg((sign(a.recency_days - b.recency_days) + 1) / 2) FROM ({last}) a, ({last}) b "
        "WHERE a.churn AND NOT b.churn"
    )
    assert scores["recency"] == pytest.approx(wins)
    assert learned.sql(
        f"SELECT actual, sum(count) FROM model_confusion WHERE step = '{step}' GROUP BY 1 ORDER BY "
        "1"
    ) == learned.sql(f"SELECT churn::VARCHAR, count(*) {last} GROUP BY 1 ORDER BY 1")


def test_a_feature_can_be_the_target(learned):
    fit = "step = 'spend' AND model = step AND split = 'test' AND metric = 'r2'"
    assert learned.sql(f"SELECT value FROM model_metrics WHERE {fit}")[0][0] > 0.9


def test_exactly_the_active_customers_are_scored(learned):
    active = learned.sql("SELECT entity FROM steps.customers WHERE recency_days <= 28 ORDER BY 1")
    assert 0 < len(active) < 300
    assert learned.sql("SELECT entity FROM predictions ORDER BY 1") == active
    assert learned.sql(
        "SELECT DISTINCT prediction, score >= threshold FROM predictions, model_overview "
        "WHERE model_overview.step = 'churn' ORDER BY 1"
    ) == [("false", False), ("true", True)]


def test_a_prediction_has_its_revenue_at_risk_and_its_reasons(learned):
    rows = learned.sql(
        "SELECT revenue_at_risk, score * spend_84d::DOUBLE / 3, reasons FROM "
        "predictions "
        "JOIN steps.customers USING (entity) WHERE tenure_days > 84 AND prediction = 'true'"
    )
    found, expected, reasons = zip(*rows, strict=True)
    assert found == pytest.approx(expected, abs=0.006)
    given = [text.split("; ") for text in reasons if text]
    assert len(given) > 0.9 * len(rows)
    assert max(map(len, given)) == 3
    assert any("1 basket in 4 weeks" in each for each in given)


def test_the_test_period_never_reaches_a_model(learned, tmp_path):
    sales = purchases()
    ((cutoff,),) = learned.sql("SELECT max(as_of) FROM steps.history")
    is_changed = pl.col("Date").is_between(cutoff, pl.col("Date").max(), closed="none")
    changed = trained(tmp_path, sales.remove(is_changed & pl.col("Customer").str.ends_with("1")))
    for table in ("model_tuning", "model_importance", "model_boundary"):
        own = f"FROM {table} WHERE step = 'churn'"
        assert changed.sql(own) == learned.sql(own)
    metrics = "FROM model_metrics WHERE step = 'churn' AND split {} 'test'"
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
