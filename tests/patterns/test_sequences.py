from datetime import date, datetime, timedelta
from functools import partial
from unittest.mock import patch
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import lodeflow as lf
from tests.naive import patterns as naive

some_events = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 9), st.sampled_from("ABCD")),
    min_size=1,
    max_size=18,
)


def mine(events, **options):
    frame = pl.DataFrame(events, schema=["who", "when", "what"], orient="row")
    return counts(lf.sequential_patterns(frame, entity="who", time="when", item="what", **options))


def without_bitmaps():
    return patch("lodeflow.patterns.bitmaps.WORDS_PER_EVENT", 0)


def counts(table):
    found = {}
    for pattern, length, size, count, _ in table.rows():
        assert (length, size) == (sum(map(len, pattern)), len(pattern))
        found[tuple(map(tuple, pattern))] = count
    assert len(found) == len(table)
    return found


def pattern(text):
    return tuple(tuple(element) for element in text.split())


@settings(max_examples=350)
@given(
    some_events,
    st.fixed_dictionaries(
        {"min_count": st.integers(1, 3), "max_length": st.integers(1, 4)},
        optional={
            "min_gap": st.integers(0, 3),
            "max_gap": st.integers(0, 6),
            "window": st.integers(0, 4),
        },
    ),
)
def test_patterns_equal_brute_force(events, options):
    expected = naive.sequences(events, **options)
    assert mine(events, **options) == expected
    if not options.get("window"):
        with without_bitmaps():
            assert mine(events, **options) == expected


@pytest.mark.parametrize(
    "options",
    [
        {"max_length": 3},
        {"max_length": 3, "min_gap": 40},
        {"max_gap": 30, "max_size": 2},
        {"max_gap": 90, "min_gap": 80, "max_length": 3, "taxonomy": {0: 100, 1: 100}},
        {"max_gap": 9, "max_length": 3, "method": "levelwise"},
    ],
)
def test_bitmaps_agree_with_scans_on_histories_of_many_words(options):
    draw = np.random.default_rng(0)
    who, when, what = draw.integers(0, [[9], [400], [60]], (3, 2500)) * draw.random((3, 2500))
    events = pl.DataFrame({"entity": who, "time": when, "item": what}).cast(pl.Int64)
    columns = {name: name for name in events.columns}
    mined = partial(lf.sequential_patterns, events, **columns, min_count=5, assess=True, **options)
    found = mined()
    assert found["length"].max() >= 3
    with without_bitmaps():
        assert_frame_equal(found, mined())


@given(st.lists(st.lists(st.integers(0, 3), max_size=7), max_size=5), st.integers(0, 2))
def test_plain_lists_equal_brute_force(lists, min_gap):
    events = [(who, when, what) for who, row in enumerate(lists) for when, what in enumerate(row)]
    table = lf.sequential_patterns(lists, min_count=2, min_gap=min_gap)
    assert counts(table) == naive.sequences(events, 2, min_gap=min_gap)


@pytest.mark.parametrize(
    ("events", "text", "matching", "failing"),
    [
        ("A0 B2", "A B", {"min_gap": 1}, {"min_gap": 2}),
        ("A0 B2", "A B", {"max_gap": 2}, {"max_gap": 1}),
        ("A0 B2", "AB", {"window": 2}, {"window": 1}),
        ("A0 B1 B3 C6", "A B C", {"max_gap": 3}, {"max_gap": 2}),
        ("A0 B2 C5", "AB C", {"window": 2, "max_gap": 5}, {"window": 2, "max_gap": 4}),
    ],
)
def test_constraints_hold_at_their_bounds(events, text, matching, failing):
    rows = [(1, int(event[1]), event[0]) for event in events.split()]
    assert pattern(text) in mine(rows, min_count=1, **matching)
    assert pattern(text) not in mine(rows, min_count=1, **failing)


def test_elements_hold_several_items():
    table = lf.sequential_patterns([[["A", "B"], "C"]] * 2, min_count=2)
    expected = ["A", "B", "C", "AB", "A C", "B C", "AB C"]
    assert counts(table) == {pattern(text): 2 for text in expected}


def test_top_k_keeps_the_most_frequent():
    table = lf.sequential_patterns([list("ABC"), list("AB"), list("A")], top_k=3)
    assert counts(table) == {pattern("A"): 3, pattern("B"): 2, pattern("A B"): 2}


@pytest.mark.parametrize(
    ("first", "second", "enough", "too_little"),
    [
        (0.1, 0.8, 0.7, 0.69),
        (-(2**62), 2**62, 2**63, 2**63 - 1),
        (date(2026, 1, 1), date(2026, 1, 31), "30d", "29.9d"),
        (datetime(2026, 1, 1), datetime(2026, 1, 1, 0, 30), "30m", timedelta(seconds=1799)),
        # The clocks went forward that night, so noon to noon is 23 hours.
        (
            datetime(2026, 3, 28, 12, tzinfo=ZoneInfo("Europe/Berlin")),
            datetime(2026, 3, 29, 12, tzinfo=ZoneInfo("Europe/Berlin")),
            "23h",
            "22h",
        ),
    ],
)
def test_gaps_are_exact_in_every_type_of_time(first, second, enough, too_little):
    events = [(1, second, "B"), (1, first, "A")]
    assert pattern("A B") in mine(events, min_count=1, max_gap=enough)
    assert pattern("A B") not in mine(events, min_count=1, max_gap=too_little)


@pytest.mark.parametrize(
    ("time", "gap", "message"),
    [
        (date(2026, 1, 1), 30, "give a duration"),
        (1, "30d", "give a number"),
        ("1", 1, "Convert it"),
    ],
)
def test_time_and_gap_must_be_of_one_sort(time, gap, message):
    with pytest.raises(lf.LodeflowError, match=message):
        mine([(1, time, "A")], min_count=1, max_gap=gap)


def test_endless_patterns_are_refused_and_a_length_limit_tames_them():
    clicks = [np.arange(200_000) % 3]
    with pytest.raises(lf.LodeflowError, match="more than 200 items"):
        lf.sequential_patterns(clicks, min_count=1)
    assert len(lf.sequential_patterns(clicks, min_count=1, max_length=3)) == 3 + 9 + 27
