import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lodeflow as lf
from lodeflow import threads
from lodeflow.patterns import runs
from tests.naive import patterns as naive

some_baskets = st.lists(st.lists(st.integers(0, 9), max_size=8), max_size=25)
length_limits = st.none() | st.integers(1, 5)


def counts(table):
    found = {tuple(items): count for items, count in table["items", "support_count"].rows()}
    assert len(found) == len(table)
    return found


def skewed_baskets(seed, baskets, items, size):
    draw = random.Random(seed)
    weights = [1 / (rank + 10) for rank in range(items)]
    return [draw.choices(range(items), weights, k=draw.randint(1, size)) for _ in range(baskets)]


@given(some_baskets, st.integers(1, 5), length_limits)
def test_itemsets_equal_brute_force(baskets, min_count, max_length):
    table = lf.frequent_itemsets(baskets, min_count=min_count, max_length=max_length)
    assert counts(table) == naive.itemsets(baskets, min_count, max_length)
    assert table["length"].to_list() == [len(items) for items in table["items"]]
    assert table["support_count"].is_sorted(descending=True)


@pytest.mark.parametrize("max_length", [None, 2, 3])
@pytest.mark.parametrize(("items", "min_count"), [(12, 20), (3000, 1)], ids=["dense", "sparse"])
def test_projections_of_many_words_equal_brute_force(items, min_count, max_length):
    # An item that precedes the others in many baskets gives a projection that is wide and sparse.
    baskets = skewed_baskets(0, 3000, items, 4)
    baskets += [[-1, first, first + 1, first + 2] for first in range(10_000, 10_300)]
    baskets += [[item] for item in range(10_000, 10_302)] * 300
    table = lf.frequent_itemsets(baskets, min_count=min_count, max_length=max_length)
    assert counts(table) == naive.itemsets(baskets, min_count, max_length)


@given(some_baskets, st.integers(1, 30))
def test_top_k_keeps_the_most_frequent_and_their_ties(baskets, k):
    everything = naive.itemsets(baskets, 1)
    least = min(sorted(everything.values(), reverse=True)[:k], default=1)
    assert counts(lf.frequent_itemsets(baskets, top_k=k)) == naive.itemsets(baskets, least)


def test_top_k_finds_a_threshold_just_above_an_explosion():
    baskets = [list(range(20))] * 99 + [[0], [1], [2]]
    assert len(lf.frequent_itemsets(baskets, top_k=3, max_patterns=1000)) == 3
    with pytest.raises(lf.LodeflowError, match="more than 1,000 itemsets"):
        lf.frequent_itemsets(baskets, top_k=4, max_patterns=1000)


@pytest.mark.parametrize(("support", "population", "least"), [(0.07, 100, 7), (5 / 6, 6, 5)])
def test_support_is_inclusive_and_exact(support, population, least):
    baskets = [
        ["all"] + ["in"] * (n < least) + ["out"] * (n < least - 1) for n in range(population)
    ]
    table = lf.frequent_itemsets(baskets, min_support=support, max_length=1)
    assert table.rows() == [(["all"], 1, population, 1.0), (["in"], 1, least, least / population)]


def test_identical_baskets_give_every_subset():
    assert len(lf.frequent_itemsets([list(range(12))] * 3, min_count=3)) == 4095
    assert len(lf.frequent_itemsets([list(range(28))] * 2, min_count=2, max_length=3)) == 3682


@pytest.mark.parametrize("size", [12, 28, 200])
def test_a_result_past_the_budget_is_refused(size):
    with pytest.raises(lf.LodeflowError, match="more than 4,094 itemsets"):
        lf.frequent_itemsets([list(range(size))] * 2, min_count=2, max_patterns=4094)


def test_a_result_that_just_fills_the_budget_is_delivered():
    assert len(lf.frequent_itemsets([list(range(12))], min_count=1, max_patterns=4095)) == 4095


def test_row_order_and_thread_count_change_nothing(monkeypatch):
    baskets = [list(map(str, basket)) for basket in skewed_baskets(1, 500, 40, 8)]
    expected = lf.frequent_itemsets(baskets, min_count=3)
    monkeypatch.setattr(threads, "thread_count", lambda: 7)
    monkeypatch.setattr(runs, "WORTH_A_THREAD", 1)
    assert lf.frequent_itemsets([b[::-1] for b in baskets[::-1]], min_count=3).equals(expected)
