"""The `segments` step and its scores, on tables whose structure is known."""

import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score, silhouette_score

import lodeflow as lf
from lodeflow.project import Project
from lodeflow.steps.segments import methods
from tests.shop import purchases

KINDS = {"a": (0, 0), "b": (10, 0), "c": (0, 10), "d": (10, 10), "e": (-12, 5)}
METHODS = [
    {"method": "kmeans"},
    {"method": "hierarchical", "linkage": "average", "distance_threshold": 1},
    {"method": "dbscan", "eps": 0.4},
    {"method": "divisive"},
    {"method": "leader", "distance_threshold": 1},
    {"method": "gmm"},
]


def people(seed=0, **sizes):
    """A person's id begins with their kind."""
    ids = [f"{kind}{n:03}" for kind, size in sizes.items() for n in range(size)]
    points = np.random.default_rng(seed).normal([KINDS[id[0]] for id in ids], 0.5)
    return pl.DataFrame({"person": ids, "x": points[:, 0], "y": points[:, 1]})


def segment(shop, table, steps=None, **settings):
    tiers = {"kind": "segments", "input": "sales", **settings}
    shop.configure({"tiers": tiers, **(steps or {})}, kind="table", columns=None)
    return shop.load(table)


def ids(shop):
    found = shop.sql("SELECT DISTINCT entity[1], segment FROM segments")
    assert len(found) == len(dict(found))
    return dict(found)


def metrics(shop):
    return dict(shop.sql("SELECT metric, value FROM segment_metrics"))


def said(shop):
    summary = shop.summary("tiers")
    return " ".join([summary.headline, *summary.findings, *summary.notes])


@pytest.mark.parametrize("settings", METHODS, ids=str)
def test_every_method_finds_planted_segments_and_assigns_new_rows(shop, settings):
    newcomers = "SELECT person || '+' AS entity, y - 0.1 AS y, x + 0.1 AS x FROM sales"
    steps = {
        "new": {"kind": "sql", "input": "sales", "query": newcomers},
        "placed": {"kind": "score", "input": "new", "model": "tiers"},
    }
    segment(shop, people(a=30, b=60, c=45), steps, **settings)
    assert ids(shop) == {"b": 0, "c": 1, "a": 2}
    placed = shop.sql("SELECT DISTINCT entity[1], prediction FROM predictions ORDER BY 1")
    assert placed == [("a", "2"), ("b", "0"), ("c", "1")]
    assert metrics(shop)["stability"] > 0.9
    assert "real clusters" not in said(shop)


def test_ids_stay_put_and_a_new_kind_gets_a_new_one(shop):
    assert ids(segment(shop, people(a=60, b=40, c=20))) == {"a": 0, "b": 1, "c": 2}
    assert shop.sql("FROM segment_moves") == []
    assert ids(shop.load(people(1, a=20, b=40, c=70, d=90))) == {"a": 0, "b": 1, "c": 2, "d": 3}
    assert ids(shop.load(people(2, a=20, b=40, c=70))) == {"a": 0, "b": 1, "c": 2}
    assert ids(shop.load(people(3, a=20, c=70, e=40))) == {"a": 0, "c": 2, "e": 4}
    assert "segment 4 is new; segment 1 is gone" in said(shop)


def test_an_id_is_not_used_again_after_a_return_to_an_old_version(shop):
    for k in (2, 3, 2):
        segment(shop, people(a=60, b=40, c=20), k=k)
    used = {id for (id,) in shop.sql("SELECT segment FROM history.segments")}
    assert ids(segment(shop, people(a=60, b=40, c=20, e=30), k=4))["e"] > max(used)


def test_ids_survive_other_units_features_and_methods(shop):
    segment(shop, people(a=60, b=40, c=20))
    rescaled = people(a=45, b=50, c=30).with_columns(pl.col("x", "y") * 100 + 5000)
    assert ids(shop.load(rescaled)) == {"a": 0, "b": 1, "c": 2}
    renamed = people(a=30, b=40, c=50).rename({"x": "z"})
    assert ids(segment(shop, renamed, method="gmm", k=3)) == {"a": 0, "b": 1, "c": 2}


def test_moves_show_who_went_where(shop):
    segment(shop, people(a=60, d=40))
    later = people(a=59, d=41).with_columns(pl.col("person").replace({"d040": "a059", "a000": "z"}))
    assert shop.load(later).sql("SELECT * EXCLUDE (step, version) FROM segment_moves") == [
        ("a000", 0, None, 1),
        ("a059", 0, 1, 1),
        ("z", None, 0, 1),
    ]
    assert "1 row changed segment" in said(shop)


def test_customers_get_profiles_with_readable_names(shop):
    rows = [
        (f"{customer}-{day}", "tea", f"{customer:02}", f"2026-03-{day:02}", 1, price)
        for customer in range(40)
        for days, price in [(range(21, 31), 9) if customer < 10 else ([1], 10)]
        for day in days
    ]
    steps = {"customers": {"kind": "features", "input": "sales"}}
    shop.configure(steps | {"tiers": {"kind": "segments", "input": "customers"}})
    shop.load(pl.DataFrame(rows, purchases(1).columns, orient="row"))
    assert shop.sql("SELECT name, size, share, revenue, revenue_share FROM segment_profiles") == [
        ("lapsed, infrequent, low spend", 30, 0.75, 300, 0.25),
        ("recent, frequent, high spend", 10, 0.25, 900, 0.75),
    ]
    traits = "SELECT feature, typical, overall FROM segment_traits WHERE segment = 1"
    assert shop.sql(traits) == [("recency_days", 0, 29), ("frequency", 10, 1), ("monetary", 90, 10)]


def test_customers_get_four_to_eight_segments_and_an_elbow_curve(shop):
    steps = {"customers": {"kind": "features", "input": "sales"}}
    shop.configure(steps | {"tiers": {"kind": "segments", "input": "customers"}})
    shop.load(purchases(), "sales.parquet")
    curves = "SELECT x, y FROM segment_curves WHERE curve = '{}' ORDER BY x"
    errors, scores = (dict(shop.sql(curves.format(curve))) for curve in ("sse", "silhouette"))
    assert errors[1] == pytest.approx(3 * 300)
    assert list(errors.values()) == sorted(errors.values(), reverse=True)
    assert len(shop.sql("FROM segment_profiles")) == max(range(4, 9), key=scores.get)


def test_the_measures_and_the_tree_equal_the_references(shop):
    table = people(a=40, b=30, c=20)
    points = ((raw := table["x", "y"].to_numpy()) - raw.mean(axis=0)) / raw.std(axis=0)
    segment(shop, table, method="hierarchical", k=5)
    labels = np.ravel(shop.sql("SELECT segment FROM segments ORDER BY leaf"))
    tree = shop.sql("SELECT left_node, right_node, height, size FROM segment_tree ORDER BY node")
    np.testing.assert_allclose(tree, hierarchy.ward(points))
    assert metrics(shop)["silhouette"] == pytest.approx(silhouette_score(points, labels))
    assert metrics(shop)["davies_bouldin"] == pytest.approx(davies_bouldin_score(points, labels))


@pytest.mark.parametrize(
    ("cloud", "method"), [("normal", "kmeans"), ("uniform", "kmeans"), ("uniform", "dbscan")]
)
def test_one_cloud_is_said_to_have_no_real_clusters(shop, cloud, method):
    points = getattr(np.random.default_rng(0), cloud)(size=(500, 3))
    assert "no real clusters" in said(segment(shop, pl.DataFrame(points), method=method))


def test_too_many_segments_are_told_from_no_clusters(shop):
    assert "k-means finds 2 that are" in said(segment(shop, people(a=200, d=200), k=12))


def test_dbscan_presents_outliers_and_says_that_one_segment_holds_the_rest(shop):
    segment(shop, people(a=300, b=1, c=1), method="dbscan")
    roles = dict(shop.sql("SELECT entity, role FROM segments"))
    assert (roles["b000"], roles["c000"]) == ("noise", "noise")
    assert set(roles.values()) == {"core", "border", "noise"}
    assert "outliers among 302 rows" in said(shop)
    assert "One segment holds 9" in said(shop)
    assert len(shop.sql("FROM segment_curves WHERE curve = 'k_distance'")) > 100


def test_dbscan_does_not_take_the_values_of_a_count_for_segments(shop):
    random = np.random.default_rng(0)
    table = pl.DataFrame({"visits": random.integers(1, 7, 900), "age": random.uniform(20, 70, 900)})
    assert segment(shop, table, method="dbscan").sql("SELECT max(segment) FROM segments") == [(0,)]


def test_dbscan_may_find_only_noise(shop):
    steps = {"placed": {"kind": "score", "input": "sales", "model": "tiers"}}
    segment(shop, people(a=9), steps, method="dbscan", eps=1e-6)
    assert shop.sql("SELECT DISTINCT prediction FROM predictions") == [("-1",)]
    assert ids(segment(shop, people(a=9), method="dbscan", eps=9)) == {"a": 0}


def test_a_mixture_gives_probabilities(shop):
    steps = {"placed": {"kind": "score", "input": "sales", "model": "tiers"}}
    segment(shop, people(a=200), steps, method="gmm", k=2)
    likeliest = shop.sql(
        "SELECT arg_max(segment, probability), max(probability), sum(probability) "
        "FROM segment_probabilities GROUP BY entity ORDER BY entity"
    )
    for query in (
        "segment, probability, 1 FROM segments",
        "prediction::INT, score, 1 FROM predictions",
    ):
        np.testing.assert_allclose(shop.sql(f"SELECT {query} ORDER BY entity"), likeliest)
    assert min(chance for _, chance, _ in likeliest) < 0.6


def test_a_tree_too_large_is_built_on_a_summary(shop, monkeypatch):
    monkeypatch.setattr(methods, "MOST_LEAVES", 100)
    monkeypatch.setattr(methods, "SUMMARY_CENTRES", 30)
    segment(shop, people(a=80, b=60, c=40), method="hierarchical", linkage="complete")
    assert ids(shop) == {"a": 0, "b": 1, "c": 2}
    assert "a summary of the rows: 30 of them" in said(shop)
    assert len(shop.sql("FROM segment_tree")) == 29


def test_a_messy_table_needs_no_settings(shop):
    random, kinds = np.random.default_rng(0), np.repeat([0, 1], 100)
    table = pl.DataFrame(
        {
            "CustomerID": random.permutation(9000)[:200],
            "email": [f"{n}@example.com" for n in range(200)],
            "spend": np.exp(random.normal(3 + 5 * kinds, 0.7)),
            "age": [None if n % 9 == 0 else 30 + n % 7 + 20 * kinds[n] for n in range(200)],
            "plan": [["Basic", "basic ", "Gold", "GOLD"][2 * kinds[n] + n % 2] for n in range(200)],
            "country": "NL",
        },
        strict=False,
    )
    segment(shop, table, components=2)
    found = dict(shop.sql("SELECT entity, segment FROM steps.tiers"))
    assert adjusted_rand_score(kinds, [found[id] for id in table["CustomerID"]]) == 1
    assert "Left out: email (an id) and country (constant)." in said(shop)
    assert "high spend, high age, plan GOLD" in said(shop)


def test_the_order_of_rows_without_ids_changes_nothing(shop, tmp_path):
    table, results = people(a=150).drop("person"), []
    for project, rows in ((shop, table), (type(shop)(tmp_path / "other"), table.reverse())):
        results.append(segment(project, rows).sql("SELECT segment FROM steps.tiers"))
    assert results[0] == results[1][::-1]


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (people(a=3), {"k": 4}, "k is 4, but only 3 rows differ"),
        (people(a=1).rename({"person": "id"}), {}, "No column tells the 1 row apart"),
        (people(a=30), {"features": ["person"]}, '"person" is the id'),
        (people(a=30), {"features": ["xx"]}, 'no column "xx". Did you mean "x"'),
        (people(a=3).with_columns(entity=pl.lit("z")), {}, 'has "z" more than once'),
        (people(a=3), {"method": "dbscan", "k": 3}, "k: the method dbscan has no use for it"),
        (people(a=1200), {"method": "leader", "distance_threshold": 1e-6}, "limit is 1,000"),
    ],
)
def test_what_cannot_be_segmented_is_named(shop, table, settings, message):
    with pytest.raises(lf.LodeflowError, match=message):
        segment(shop, table, **settings)


def test_scoring_names_a_missing_column(shop):
    steps = {
        "new": {"kind": "sql", "input": "sales", "query": "SELECT person, x FROM sales"},
        "placed": {"kind": "score", "input": "new", "model": "tiers"},
    }
    with pytest.raises(lf.LodeflowError, match='reads "y", which the table lacks'):
        segment(shop, people(a=20, b=20), steps)


def test_a_run_through_prefect_keeps_the_ids(shop, run):
    segment(shop, people(a=60, d=40))
    shop.deliver(people(a=30, d=90))
    assert run().status == 0
    assert ids(shop) == {"a": 0, "d": 1}
    assert Project(shop.folder).store.state().current["tiers"].endswith("/2")


@pytest.mark.parametrize("method", ["gmm", "hierarchical"])
def test_a_wide_table_shows_its_planted_segments(shop, method):
    draw, kinds = np.random.default_rng(0), np.arange(240) % 3
    table = pl.DataFrame(draw.normal(0, 2, (3, 40))[kinds] + draw.normal(size=(240, 40)))
    segment(shop, table.with_row_index("entity"), method=method, max_k=4)
    found = [label for (label,) in shop.sql("SELECT segment FROM segments ORDER BY entity::INT")]
    assert adjusted_rand_score(found, kinds) == 1
