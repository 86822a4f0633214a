"""Targets, row keys and splits."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2

import lodeflow as lf
from lodeflow.learning import drift, keys, splitting
from lodeflow.learning.drift import Histogram
from lodeflow.learning.preparation import Category, Number
from lodeflow.learning.target import Target, is_labelled, stray_values


@pytest.mark.parametrize(
    ("values", "classes", "truth"),
    [
        (["Yes", "yes ", "Yes", "No", "N"], ["N", "Yes"], [1, 1, 1, 0, 0]),
        ([True, True, False], ["false", "true"], [1, 1, 0]),
        ([1.0, -1.0, 1.0], ["-1", "1"], [1, 0, 1]),
        (["stays", "left", "Stays", "stays"], ["stays", "left"], [0, 1, 0, 0]),
        ([10, 9, 2] * 5, ["2", "9", "10"], [2, 1, 0] * 5),
        ([1.5, 2.0, 3.0] * 5, [], [1.5, 2, 3] * 5),
        (list(range(40)) * 5, [], list(range(40)) * 5),
    ],
)
def test_a_target_is_read_as_a_person_would(values, classes, truth):
    target = Target.fit(column := pl.Series("y", values))
    assert (target.classes, target.encode(column).tolist()) == (classes, truth)


def test_the_positive_class_and_the_task_can_be_named():
    assert Target.fit(pl.Series("y", ["No", "Yes"]), positive="false").classes == ["Yes", "No"]
    assert Target.fit(pl.Series("y", [1, 2, 3] * 5), "regression").task == "regression"
    with pytest.raises(lf.LodeflowError, match=r'no class "lft"\. Did you mean "left"'):
        Target.fit(pl.Series("y", ["left", "stays"]), positive="lft")
    with pytest.raises(lf.LodeflowError, match='holds numbers, but also "none"'):
        Target.fit(pl.Series("y", [*map(str, range(50)), "none"]))
    with pytest.raises(lf.LodeflowError, match='holds numbers, but also "tbd"'):
        Target.fit(pl.Series("y", [*"12345" * 9, "tbd"]))


def test_the_usual_words_for_a_blank_are_no_classes():
    def kept(*values):
        return set(pl.Series(values).filter(is_labelled(pl.Series(values))))

    assert kept("yes", "no", "NA", "NULL", "?", " ", None) == {"yes", "no"}
    assert kept(*["won", "lost"] * 20, "NA", "#N/A") == {"won", "lost"}
    assert kept("EU", "NA", "none") == {"EU", "NA", "none"}


def test_a_few_rows_without_a_time_never_test_and_many_are_refused():
    groups = np.arange(41, dtype=np.uint64)
    split = splitting.by_time(pl.Series("day", [*range(40), None]), groups, 0.2)
    assert np.flatnonzero(split.test).tolist() == [*range(32, 40)]
    with pytest.raises(lf.LodeflowError, match="blank in 11 rows"):
        splitting.by_time(pl.Series("day", [*range(30), *[None] * 11]), groups, 0.2)


def test_keys_never_change():
    # XXH3 of "abc", and SplitMix64's first output from the seed 0, as published.
    assert keys.text_keys(pl.Series(["abc"])).item() == 0x78AF5F94892F3950
    assert keys.mixed(np.array([0x9E3779B97F4A7C15], np.uint64)).item() == 0xE220A8397B1DCDAF


def test_a_rows_key_is_its_content_alone():
    table = pl.DataFrame({"a": [1, 2, 0], "b": [2, 1, None], "c": ["x", "x", None]})
    found = keys.content_keys(table)
    assert len(set(found)) == 3
    rewritten = table.cast({"a": pl.Float64}).select("c", "b", "a").reverse()
    assert keys.content_keys(rewritten).tolist() == found[::-1].tolist()


def test_a_few_copies_stay_together_and_many_reach_every_side():
    contents = keys.text_keys(pl.Series([*range(500), *range(500), *[-1] * 4_000]))
    labels = keys.text_keys(pl.Series(np.arange(5_000) % 2))
    split = splitting.by_hash(keys.anonymous_keys(contents, labels))
    assert (split.test[:500] == split.test[500:1_000]).all()
    assert [side[1_000:].mean() for side in split] == pytest.approx([0.64, 0.16, 0.2], abs=0.04)


def test_a_sample_keeps_a_rare_class_and_its_weights_undo_that():
    truth = (np.arange(50_000) % 500 == 0).astype(int)
    rows, weights = splitting.sample(truth, 1_000)
    assert truth[rows].sum() == 100
    assert np.average(truth[rows], weights=weights) == pytest.approx(1 / 500)


def test_folds_keep_an_entity_whole_and_deal_out_each_class():
    groups = keys.text_keys(pl.Series(np.arange(60) // 2))
    truth = (np.arange(60) < 6).astype(int)
    folds = splitting.folds(truth, groups, 3)
    assert (folds[::2] == folds[1::2]).all()
    assert sorted(folds[:6]) == [0, 0, 1, 1, 2, 2]


def test_drift_is_the_population_stability_index():
    before, now = pl.Series("p", list("ab") * 5_000), pl.Series("p", list("aaaaaaaaab") * 1_000)
    histogram = Histogram.fit(Category.fit(before), before)
    moved = histogram.drift(histogram.count(now))
    assert moved["psi"] == pytest.approx(0.4 * np.log(0.9 / 0.5) + 0.4 * np.log(0.5 / 0.1), 0.01)
    assert moved["has_drifted"]
    few = histogram.drift(histogram.count(pl.Series(["a", "a", "A", "new", None])))
    assert (few["unseen_share"], few["blank_share"]) == (0.2, 0.2)


@pytest.mark.parametrize("freedom", [1, 2, 10, 100])
def test_the_limit_of_chance_is_near_scipys_and_no_lower(freedom):
    assert 1 <= drift._rare_chi_squared(freedom) / chi2.isf(drift.FALSE_ALARMS, freedom) < 1.04


def test_a_few_rows_do_not_pass_for_drift():
    values = pl.Series("x", np.random.default_rng(0).normal(size=5_000))
    histogram = Histogram.fit(Number.fit(values), values)
    few = histogram.drift(histogram.count(values[:8]))
    assert few["psi"] > 0.25
    assert not few["has_drifted"]
    assert histogram.drift(histogram.count(values[:500] + 1))["has_drifted"]


def test_a_large_table_spends_spare_validation_rows_on_training():
    groups, target = (
        keys.text_keys(pl.Series(np.arange(100_000))),
        Target(name="y", classes=["a", "b"]),
    )
    split = splitting.by_hash(groups)
    for one_in, wanted in ((2, 5_000), (20, 10_000), (100, split.validation.sum())):
        truth = (np.arange(100_000) % one_in == 0).astype(int)
        thrifty = splitting.thrifty(split, groups, truth, target)
        assert (thrifty.validation.sum(), (thrifty.test == split.test).all()) == (wanted, True)


@pytest.mark.parametrize("word", ["tbd", "inf"])
def test_a_word_in_a_quantity_is_named(word):
    with pytest.raises(lf.LodeflowError, match=f'should hold numbers, and has "{word}"'):
        Target.fit(pl.Series("y", ["1,200", "3", word, "4"]), "regression")


@pytest.mark.parametrize(
    ("values", "task", "strays"),
    [
        (["Yes", "No"] * 50 + ["Y", "Yse"], "classification", ["yse"]),
        (["Yes"] * 6 + ["No"] * 300 + ["unknown"] * 9 + ["-"], "auto", ["-", "unknown"]),
        (["left", "stayed"] * 50 + ["stayd"], "auto", ["stayd"]),
        ([0, 1] * 50 + [9], "auto", ["9"]),
        (["Yes", "No"] * 99 + ["maybe"] * 6, "classification", []),
        (["Yes", "No"] * 20 + ["maybe"] * 6, "auto", []),
        ([0, 1] * 99 + [2] * 6, "auto", []),
        ([0, 1] * 99 + [2], "regression", []),
        (["no"] * 99 + ["yes"] * 4, "auto", []),
        (["a", "b", "c"] * 50 + ["d"], "auto", []),
    ],
)
def test_a_few_labels_beside_two_classes_are_strays(values, task, strays):
    assert stray_values(pl.Series("y", values), task) == strays
