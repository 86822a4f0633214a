"""Targets, limits, required and banned items, and taxonomies, by both methods."""

from fractions import Fraction

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lodeflow as lf
from tests.naive import patterns as naive
from tests.patterns.test_itemsets import counts, skewed_baskets
from tests.patterns.test_sequences import mine, some_events

some_baskets = st.lists(st.lists(st.integers(0, 7), max_size=7), min_size=1, max_size=14)
some_items = st.lists(st.integers(0, 8), max_size=2)
methods = st.sampled_from(["depth_first", "levelwise"])
TARGETS = {"all": lambda found, _: found, "closed": naive.closed, "maximal": naive.maximal}
PARENTS = {0: 10, 1: 10, 2: 11, 3: 11, 10: 20, 4: 20}


def choices(items):
    return st.fixed_dictionaries(
        {
            "min_count": st.integers(1, 3),
            "target": st.sampled_from(list(TARGETS)),
            "min_length": st.integers(1, 2),
            "max_length": st.none() | st.integers(2, 4),
            "require_items": items,
            "ban_items": items,
        }
    )


def is_wanted(items, options):
    is_long_enough = options["min_length"] <= len(items) <= (options["max_length"] or 99)
    return is_long_enough and (
        not options["require_items"] or set(items) & set(options["require_items"])
    )


def wanted_itemsets(baskets, options):
    allowed = [set(basket) - set(options["ban_items"]) for basket in baskets]
    found = TARGETS[options["target"]](
        naive.itemsets(allowed, options["min_count"]), naive.wider_itemsets
    )
    return {itemset: count for itemset, count in found.items() if is_wanted(itemset, options)}


@given(some_baskets, choices(some_items))
def test_itemsets_equal_brute_force_by_both_methods(baskets, options):
    table = lf.frequent_itemsets(baskets, **options)
    assert counts(table) == wanted_itemsets(baskets, options)
    assert lf.frequent_itemsets(baskets, **options, method="levelwise").equals(table)


@pytest.mark.parametrize("target", TARGETS)
def test_the_methods_agree_on_bitsets_of_many_words(target):
    baskets, options = skewed_baskets(2, 2000, 25, 9), {"min_count": 6, "target": target}
    table = lf.association_rules(baskets, **options, min_confidence=0.3, assess=True)
    assert len(table) > 100
    assert lf.association_rules(
        baskets, **options, min_confidence=0.3, assess=True, method="levelwise"
    ).equals(table)


@given(
    some_baskets,
    choices(some_items),
    st.none() | st.integers(1, 3),
    st.dictionaries(
        st.sampled_from(
            ["require_antecedent", "require_consequent", "ban_antecedent", "ban_consequent"]
        ),
        st.lists(st.integers(0, 7), min_size=1, max_size=3),
        max_size=2,
    ),
    methods,
)
def test_rules_of_chosen_itemsets_have_true_counts(baskets, options, max_consequent, sides, method):
    def fits(rule):
        named = dict(zip(["antecedent", "consequent"], rule, strict=True))
        return all(
            bool(set(named[setting.split("_")[1]]) & set(items)) == setting.startswith("require")
            for setting, items in sides.items()
        )

    itemsets = wanted_itemsets(baskets, options)
    strong = naive.rules(baskets, options["min_count"], Fraction(1, 2), max_consequent)
    expected = {
        rule: (float(confidence), float(lift))
        for rule, (_, confidence, lift) in strong.items()
        if tuple(sorted(rule[0] + rule[1])) in itemsets and fits(rule)
    }
    table = lf.association_rules(
        baskets, **options, **sides, max_consequent=max_consequent, method=method
    )
    rows = table["antecedent", "consequent", "confidence", "lift"].rows()
    assert {(tuple(left), tuple(right)): tuple(rest) for left, right, *rest in rows} == expected


@given(some_baskets, st.integers(1, 3), methods)
def test_itemsets_across_levels_never_restate_the_hierarchy(baskets, min_count, method):
    extended = [set(b).union(*(naive.ancestors(item, PARENTS) for item in b)) for b in baskets]
    expected = {
        s: n
        for s, n in naive.itemsets(extended, min_count).items()
        if not naive.restates(s, PARENTS)
    }
    assert (
        counts(lf.frequent_itemsets(baskets, min_count=min_count, taxonomy=PARENTS, method=method))
        == expected
    )


def test_identical_baskets_have_one_closed_and_one_maximal_itemset():
    for target, found in (("all", 7), ("closed", 1), ("maximal", 1)):
        assert len(lf.frequent_itemsets([list("abc")] * 3, min_count=3, target=target)) == found


def test_dense_data_stays_cheap_for_closed_and_maximal():
    twins = [list(range(60))] * 2
    rules = lf.association_rules(twins, min_count=2, target="closed", max_patterns=60, assess=True)
    assert rules["confidence", "is_redundant"].rows() == [(1.0, True)] * 60
    # Here every one of 2^60 itemsets is closed.
    almost = twins + [[item for item in range(60) if item != gap] for gap in range(60)]
    assert lf.frequent_itemsets(almost, min_count=2, target="maximal")["length"].to_list() == [60]


def test_a_required_item_spares_the_search_of_the_rest():
    baskets = [list(range(40))] * 2 + [[0, 99]] * 2
    table = lf.association_rules(baskets, min_count=2, require_consequent=99, max_patterns=100)
    assert table["antecedent", "confidence"].rows() == [([0], 0.5)]


def test_a_hundred_thousand_items_need_no_dense_matrix():
    lines = pl.DataFrame({"item": range(400_000)}).select(
        basket=pl.col("item") // 2, item=pl.col("item") % 100_000
    )
    for method in ("depth_first", "levelwise"):
        assert (
            len(
                lf.frequent_itemsets(
                    lines, basket="basket", item="item", min_count=4, method=method
                )
            )
            == 150_000
        )


def test_a_refusal_names_settings_that_fit():
    baskets = [list(range(28))] * 2 + [[0, 1]] * 6
    with pytest.raises(lf.LodeflowError, match="would fit with max_length=3 or min_count=4"):
        lf.frequent_itemsets(baskets, min_count=2, max_patterns=5000)


gaps = st.fixed_dictionaries(
    {},
    optional={
        "min_gap": st.integers(0, 2),
        "max_gap": st.integers(0, 6),
        "window": st.integers(0, 3),
    },
)
LETTER_PARENTS = {"A": "X", "B": "X", "X": "Y", "C": "Y"}


@settings(max_examples=150)
@given(
    some_events,
    choices(st.lists(st.sampled_from("ABE"), max_size=1)),
    gaps,
    st.integers(1, 2),
    st.none() | st.integers(2, 3),
)
def test_sequences_equal_brute_force_by_both_methods(events, options, gaps, min_size, max_size):
    options["max_length"] = min(options["max_length"] or 3, 3)
    allowed = [event for event in events if event[2] not in options["ban_items"]]
    everything = naive.sequences(allowed, options["min_count"], options["max_length"] + 1, **gaps)
    expected = {
        pattern: count
        for pattern, count in TARGETS[options["target"]](everything, naive.longer_sequences).items()
        if is_wanted(sum(pattern, ()), options) and min_size <= len(pattern) <= (max_size or 99)
    }
    found = [
        mine(events, **options, **gaps, min_size=min_size, max_size=max_size, method=method)
        for method in ("depth_first", "levelwise")
    ]
    assert found[0] == expected
    assert list(found[0].items()) == list(found[1].items())


@settings(max_examples=100)
@given(some_events, gaps, methods)
def test_sequences_match_descendants_in_a_taxonomy(events, gaps, method):
    extended = [
        (*rest, each)
        for *rest, item in events
        for each in {item} | naive.ancestors(item, LETTER_PARENTS)
    ]
    expected = {
        pattern: count
        for pattern, count in naive.sequences(extended, 2, 3, **gaps).items()
        if not any(naive.restates(element, LETTER_PARENTS) for element in pattern)
    }
    assert (
        mine(events, min_count=2, max_length=3, **gaps, taxonomy=LETTER_PARENTS, method=method)
        == expected
    )


def test_a_taxonomy_with_a_cycle_is_refused():
    with pytest.raises(lf.LodeflowError, match="its own ancestor"):
        lf.frequent_itemsets([["a"]], min_count=1, taxonomy={"a": "b", "b": "a"})


def test_groceries_gives_the_published_closed_and_maximal_counts(public_data):
    baskets = [
        line.split(",") for line in (public_data / "baskets/groceries.csv").read_text().splitlines()
    ]
    for target, found in (("closed", 13_464), ("maximal", 7_794)):
        assert len(lf.frequent_itemsets(baskets, min_support=0.001, target=target)) == found
