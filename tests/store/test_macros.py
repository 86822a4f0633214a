"""The text columns and the macros. The values are worked out from the baskets of `tea_shop`."""

import pytest

import lodeflow as lf
from tests.shop import HEADER


def test_labels_stand_beside_the_codes(tea_shop):
    assert tea_shop.sql("SELECT items, items_text FROM itemsets WHERE length = 2 ORDER BY 1") == [
        (["J", "T"], "Jam, red + Green tea"),
        (["M", "T"], "Milk + Green tea"),
    ]
    texts = "SELECT pattern_text FROM history.sequences WHERE pattern = [['J'], ['T']]"
    assert tea_shop.sql(texts) == [("Jam, red → Green tea",)] * 2
    assert tea_shop.sql("SELECT item, label FROM repurchase_cycles") == [("T", "Green tea")]


def test_codes_without_labels_read_as_they_are(shop):
    shop.configure({"journeys": {"kind": "sequences", "input": "sales", "min_count": 1}})
    shop.load(HEADER + "1,a,ann,2026-01-01,1,1\n1,b,ann,2026-01-01,1,1\n2,c,ann,2026-01-02,1,1\n")
    assert shop.sql("SELECT pattern_text FROM sequences WHERE length = 3") == [("a + b → c",)]


@pytest.mark.parametrize("jam", ["J", "j", "jam, RED"])
def test_an_item_is_found_by_code_or_label(tea_shop, jam):
    assert tea_shop.sql(f"SELECT side, consequent_text, confidence FROM rules_for('{jam}')") == [
        ("antecedent", "Green tea", 1)
    ]
    warehouse = lf.open(tea_shop.folder)
    assert warehouse.recommend([jam]).select("item", "label").rows() == [("T", "Green tea")]
    assert warehouse.recommend([jam, "green tea"]).is_empty()
    assert warehouse.next_items([jam])["label"].to_list() == ["Milk", "Green tea"]
    assert warehouse.next_items([[jam], ["T"], "milk"])["label"].to_list() == ["Green tea"]


def test_a_trend_has_a_gap_where_the_rule_was_not_strong(tea_shop):
    trend = "SELECT version, support_count, confidence FROM rule_trend({})"
    assert tea_shop.sql(trend.format("'green tea', ['J']")) == [(1, 2, 0.5), (2, None, None)]
    assert tea_shop.sql(trend.format("['M'], 'T'")) == [(1, None, None), (2, 2, 2 / 3)]
    assert tea_shop.sql(trend.format("['M', 'J'], 'T'")) == []


def test_rules_appear_move_and_vanish(tea_shop):
    changes = (
        "SELECT change, antecedent[1] || consequent[1], old_lift, new_lift FROM rule_changes({})"
    )
    assert tea_shop.sql(changes.format("'pairs'")) == [
        ("appeared", "MT", None, pytest.approx(7 / 9)),
        ("moved", "JT", 1, pytest.approx(7 / 6)),
        ("vanished", "TJ", 1, None),
    ]
    assert tea_shop.sql(changes.format("'pairs', 2, 1"))[0] == ("appeared", "TJ", None, 1)
    assert tea_shop.sql(changes.format("'pairs', 1, 1")) == []
    new = "SELECT pattern_text FROM sequence_changes('journeys') WHERE change = 'appeared'"
    assert ("Green tea → Milk",) in tea_shop.sql(new)


def test_a_rule_that_a_new_basket_barely_shifts_has_not_moved(shop):
    shop.configure({"pairs": {"kind": "rules", "input": "sales", "min_count": 2}})
    pairs = [f"{n},{item},,2026-01-01,1,1\n" for n in range(40) for item in "ab"]
    shop.load(HEADER + "".join(pairs)).load(HEADER + "40,c,,2026-01-02,1,1\n", "more.csv")
    assert shop.sql("SELECT DISTINCT lift FROM history.rules ORDER BY 1") == [(1,), (41 / 40,)]
    assert shop.sql("FROM rule_changes('pairs')") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'pears'", 'no step "pears"'),
        ("'pairs', 9", "no version 9"),
        ("'journeys'", 'no step "journeys" with the kind rules'),
    ],
)
def test_what_is_not_there_does_not_pass_for_no_change(tea_shop, arguments, message):
    with pytest.raises(lf.LodeflowError, match=message):
        tea_shop.sql(f"FROM rule_changes({arguments})")


def test_entities_come_move_and_go(shop):
    def run(*rows):
        values = ", ".join(f"('{entity}', {spend})" for entity, spend in rows)
        query = f"FROM (VALUES {values}) AS t(entity, spend)"
        shop.configure(
            {
                "people": {"kind": "sql", "input": "sales", "query": query},
                "tiers": {"kind": "segments", "input": "people", "k": 2},
                "placed": {"kind": "score", "input": "people", "model": "tiers"},
            }
        )
        shop.load(HEADER + "1,a,ann,2026-01-01,1,1\n")

    steady = [("a", 1.5), ("b", 2.5), ("c", 3.5), ("d", 2.5), ("y", 90.5), ("z", 91.5)]
    run(*steady, ("moves", 1.5), ("goes", 2.5))
    run(*steady, ("moves", 92.5), ("comes", 3.5))
    assert shop.sql(
        "SELECT change, entity, old_segment, new_segment FROM segment_changes('tiers')"
    ) == [
        ("came", "comes", None, 0),
        ("moved", "moves", 0, 1),
        ("went", "goes", 0, None),
    ]
    moved = "SELECT entity, new_prediction FROM prediction_changes('placed') WHERE change = 'moved'"
    assert shop.sql(moved) == [("moves", "1")]
    largest = "SELECT difference FROM metric_changes('tiers') WHERE metric = 'largest_share'"
    assert shop.sql(largest) == [(5 / 8 - 6 / 8,)]


def test_everything_about_a_customer(tea_shop):
    facts = {
        row[:2]: row[2] for row in tea_shop.sql("SELECT topic, fact, value FROM customer('ann')")
    }
    assert (
        facts.items()
        >= {
            ("purchases", "baskets"): "3",
            ("purchases", "spend"): "12.5",
            ("purchases", "last purchase"): "2026-01-05 00:00:00",
            ("favourites", "baskets with Green tea"): "3",
            ("features", "recency_days"): "2.0",
        }.items()
    )
    assert tea_shop.sql("FROM customer('nobody')") == []
