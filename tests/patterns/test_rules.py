from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lodeflow as lf
from lodeflow.patterns.rule_order import ascending
from tests.naive import patterns as naive

some_baskets = st.lists(st.lists(st.integers(0, 7), max_size=6), max_size=20)
limits = st.none() | st.integers(1, 4)


@given(some_baskets, st.integers(1, 4), st.fractions(0, 1, max_denominator=12), limits, limits)
def test_rules_equal_brute_force(baskets, min_count, confidence, max_consequent, max_length):
    table = lf.association_rules(
        baskets,
        min_count=min_count,
        min_confidence=float(confidence),
        max_consequent=max_consequent,
        max_length=max_length,
    )
    expected = naive.rules(baskets, min_count, confidence, max_consequent, max_length)
    columns = table["antecedent", "consequent", "support_count", "confidence", "lift"]
    assert len(table) == len(expected)
    assert {(tuple(left), tuple(right)): rest for left, right, *rest in columns.rows()} == {
        rule: [float(value) for value in values] for rule, values in expected.items()
    }
    assert table["lift"].is_sorted(descending=True)


@given(some_baskets, st.integers(1, 10))
def test_top_k_counts_strong_rules(baskets, k):
    everything = [count for count, *_ in naive.rules(baskets, 1, Fraction(1, 2)).values()]
    least = min(sorted(everything, reverse=True)[:k], default=1)
    assert len(lf.association_rules(baskets, top_k=k)) == sum(c >= least for c in everything)


def test_three_of_four_meets_a_confidence_of_three_quarters():
    baskets = [["tea", "milk"]] * 3 + [["tea"]] + [["milk"]] * 2 + [["jam"]] * 4
    table = lf.association_rules(baskets, min_count=1, min_confidence=0.75)
    assert table.to_dicts() == [
        {
            "antecedent": ["tea"],
            "consequent": ["milk"],
            "support_count": 3,
            "support": 0.3,
            "confidence": 0.75,
            "lift": 1.5,
            "leverage": 0.1,
            "conviction": 2.0,
            "jaccard": 0.5,
            "kulczynski": 0.675,
            "zhangs_metric": 5 / 9,
            "antecedent_count": 4,
            "consequent_count": 5,
            "basket_count": 10,
        }
    ]


def test_rules_have_a_budget_of_their_own():
    with pytest.raises(lf.LodeflowError, match="more than 300 rules"):
        lf.association_rules([list(range(8))], min_count=1, max_patterns=300)


def test_groceries_gives_the_published_counts(public_data):
    lines = (public_data / "baskets/groceries.csv").read_text().splitlines()
    baskets = [line.split(",") for line in lines]
    assert len(lf.frequent_itemsets(baskets, min_support=0.001)) == 13_492
    assert len(lf.association_rules(baskets, min_support=0.001)) == 5_668
    assert len(lf.association_rules(baskets, min_support=0.001, max_consequent=None)) == 5_829
    assert len(lf.association_rules(baskets, min_support=0.006, min_confidence=0.25)) == 463


@given(
    st.lists(
        st.integers(0, 40).map(lambda ulps: 1 + ulps * 2**-52) | st.floats(1e-9, 1e9), max_size=50
    )
)
def test_the_fast_order_is_the_stable_one(values):
    assert ascending(np.array(values)).tolist() == sorted(
        range(len(values)), key=values.__getitem__
    )
