from datetime import datetime, timedelta

import polars as pl
import pytest

import lodeflow as lf
from lodeflow.steps import partitions
from tests.shop import HEADER, Shop, purchases

SALES = HEADER + "\n".join(
    [
        "1,tea,ann,2026-01-01,2,3",
        "1,jam,ann,2026-01-01,1,4",
        "2,tea,ann,2026-01-25,1,3",
        "3,tea,ann,2026-02-01,1,3",
        "4,tea,bob,2026-01-31,1,3",
        "5,tea,bob,2026-02-05,-1,3",
        "6,tea,bob,2026-02-11,1,5",
        "7,tea,cat,2026-01-02,1,3",
        "8,tea,,2026-02-12,1,3",
    ]
)


def features(shop, **settings):
    shop.configure({"people": {"kind": "features", "input": "sales", **settings}})
    return shop.load(SALES)


def test_features_as_of_the_datas_latest_time(shop):
    columns = (
        "entity, recency_days, frequency, monetary, tenure_days, basket_size, baskets_28d, "
        "spend_28d"
    )
    assert features(shop).sql(f"SELECT {columns} FROM steps.people") == [
        ("ann", 11, 3, 16, 42, 4 / 3, 2, 6),
        ("bob", 1, 2, 5, 12, 1, 2, 5),
        ("cat", 41, 1, 3, 41, 1, 0, 0),
    ]


def test_features_come_from_before_the_cutoff_and_labels_from_after(shop):
    features(shop, label={"churn": "10d", "cutoffs": ["2026-02-01"]})
    # Ann returns at the cut-off itself. Bob only returns goods in time, and Cat is not active.
    assert shop.sql("SELECT entity, frequency, monetary, churn FROM steps.people") == [
        ("ann", 2, 13, False),
        ("bob", 1, 3, True),
    ]


def test_cutoffs_count_back_from_the_latest_time(shop):
    features(shop, label={"churn": "20d"})
    assert shop.sql("SELECT DISTINCT as_of FROM steps.people") == [(datetime(2026, 1, 3),)]


def test_a_cutoff_needs_a_complete_period_after_it(shop):
    with pytest.raises(lf.LodeflowError, match="cut-off 2026-02-03 needs data"):
        features(shop, label={"churn": "10d", "cutoffs": ["2026-02-03"]})


def test_features_as_of_a_stated_day_see_all_of_it_and_nothing_later(shop):
    features(shop, as_of="2026-02-05")
    columns = "entity, as_of::DATE::TEXT, round(recency_days, 6), frequency, monetary"
    assert shop.sql(f"SELECT {columns} FROM steps.people") == [
        ("ann", "2026-02-05", 5, 3, 16),
        ("bob", "2026-02-05", 6, 1, 0),
        ("cat", "2026-02-05", 35, 1, 3),
    ]
    with pytest.raises(lf.LodeflowError, match="no sales up to 2025-01-01"):
        features(shop, as_of="2025-01-01")


def test_shares_are_of_the_broadest_level_and_of_purchases_before_the_cutoff(shop):
    (shop.folder / "products.csv").write_text("Item,Aisle\ntea,Hot drinks\njam,Bob's {best}\n")
    products = {"path": "products.csv", "item": "Item", "hierarchy": ["Aisle"]}
    label = {"churn": "10d", "active_within": "60d", "cutoffs": ["2026-01-20"]}
    now = {"kind": "features", "input": "sales"}
    shop.configure({"now": now, "past": now | {"label": label}}, products=products)
    shares = "SELECT share_hot_drinks, share_bob_s_best FROM steps."
    assert shop.load(SALES).sql(shares + "now") == [(0.75, 0.25), (1, 0), (1, 0)]
    assert shop.sql(shares + "past") == [(0.6, 0.4), (1, 0)]


def test_shares_of_a_named_column_keep_to_the_largest_categories(shop):
    features(shop, category="Item", max_categories=1)
    assert shop.sql("SELECT COLUMNS('share_') FROM steps.people") == [(0.75,), (1,), (1,)]
    with pytest.raises(lf.LodeflowError, match=r'no "Itm"\. Did you mean "item"'):
        features(shop, category="Itm")


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_baskets_that_lie_in_several_slices_or_files_count_once(tmp_path, monkeypatch, is_shuffled):
    lines = purchases(40, 60).with_row_index("row")
    # Some baskets have an earlier line without a customer, and some name an item twice.
    guests = lines[::17].with_columns(Customer=None, Date=pl.col("Date") - timedelta(hours=2))
    again = lines[::5].with_columns(pl.col("Item").str.to_uppercase(), Price=1.5)
    lines = pl.concat([lines, guests, again], how="vertical_relaxed").sort("row").drop("row")
    lines = lines.sample(fraction=1, shuffle=is_shuffled, seed=0)
    found = []
    for in_memory in (10_000, 600):
        monkeypatch.setattr(partitions, "lines_in_memory", lambda most=in_memory: most)
        shop = Shop(tmp_path / str(in_memory))
        step = {"kind": "features", "input": "sales", "as_of": "2026-02-20"}
        shop.configure({"people": step}, where="Till <> '2'")
        shop.deliver(lines[:31].with_columns(Till=pl.int_range(pl.len()) % 9), "a.csv")
        found.append(shop.load(lines[31:], "b.csv").sql("FROM steps.people"))
    assert len(lines) > 600
    assert len(found[0]) == 40
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("late", "end"),
    [
        (["2026-02-01,-1"], 30),
        (["2026-02-20,1", "2026-11-20,1"], 30),
        (["2026-02-01,1"], 32),
        (["2026-02-20,1"] * 4, 51),
    ],
    ids=["refund", "stragglers", "quiet day", "reopening"],
)
def test_the_data_ends_where_purchases_do(shop, late, end):
    daily = [f"2026-01-{day:02},1" for day in range(1, 31) for _ in range(4)]
    lines = (f"{order},tea,c{order % 4},{line},3" for order, line in enumerate(daily + late))
    now = {"kind": "features", "input": "sales"}
    shop.configure({"now": now, "past": now | {"label": {"churn": "10d"}}})
    shop.load(HEADER + "\n".join(lines))
    last = "SELECT dayofyear(max(as_of)) FROM steps."
    assert shop.sql(f"{last}now UNION ALL {last}past") == [(end,), (end - 10 - 10 * (end == 51),)]


def test_the_headline_has_the_shops_own_day(shop):
    shop.configure({"people": {"kind": "features", "input": "sales"}}, timezone="Asia/Tokyo")
    assert shop.load(SALES).summary("people").headline == "3 customers as of 2026-02-12"


def test_cutoffs_at_which_nobody_is_active_are_named(shop):
    features(shop)
    with pytest.raises(lf.LodeflowError, match=r"bought in the 5d before a cut-off \(2026-01-20"):
        features(shop, label={"churn": "5d", "cutoffs": ["2026-01-20"]})


def test_a_return_after_the_last_purchase_counts_in_money(shop):
    shop.configure({"people": {"kind": "features", "input": "sales"}})
    shop.load(HEADER + "1,tv,ann,2026-01-15 10:00,1,900\n2,tv,ann,2026-01-15 17:30,-1,900\n")
    assert shop.sql("SELECT monetary, recency_days FROM steps.people") == [(0, 0)]
