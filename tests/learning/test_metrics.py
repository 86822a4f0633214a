"""Metrics, thresholds and comparisons, against scikit-learn, SciPy and cases worked by hand."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics

from lodeflow.learning.comparison import bootstrap_gain, mcnemar_p, verdict
from lodeflow.learning.curves import curves
from lodeflow.learning.metrics import METRICS, Answers, choose_threshold
from lodeflow.learning.target import Target

SEEDS = st.integers(0, 10_000)


def two_classes(truth, scores, threshold=0.5):
    scores = np.array(scores, float)
    return Answers(np.array(truth), np.column_stack([1 - scores, scores]), threshold)


@settings(max_examples=25)
@given(SEEDS, st.integers(2, 4))
def test_weighted_class_metrics_are_scikit_learns(seed, classes):
    draw = np.random.default_rng(seed)
    truth = np.append(np.arange(classes), draw.integers(0, classes, 30))
    counts = draw.integers(1, 4, (len(truth), classes))  # few values, so scores tie
    outputs, weights = counts / counts.sum(axis=1, keepdims=True), draw.integers(1, 4, len(truth))
    answers = Answers(truth, outputs, 0.4 if classes == 2 else None)
    predicted = outputs[:, 1] >= 0.4 if classes == 2 else outputs.argmax(axis=1)
    weighed = {"sample_weight": weights}
    mean = weighed | {"average": "binary" if classes == 2 else "macro", "zero_division": 0}
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted, **weighed),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted, **weighed),
        "precision": metrics.precision_score(truth, predicted, **mean),
        "recall": metrics.recall_score(truth, predicted, **mean),
        "f1": metrics.f1_score(truth, predicted, **mean),
        "log_loss": metrics.log_loss(truth, outputs, **weighed),
    }
    if classes == 2:
        expected["roc_auc"] = metrics.roc_auc_score(truth, outputs[:, 1], **weighed)
        expected["average_precision"] = metrics.average_precision_score(
            truth, outputs[:, 1], **weighed
        )
    assert {name: METRICS[name].of(answers, weights) for name in expected} == pytest.approx(
        expected
    )


@settings(max_examples=10)
@given(SEEDS)
def test_weighted_regression_metrics_are_scikit_learns(seed):
    truth, values, weights = np.random.default_rng(seed).random((3, 20))
    peers = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    for name, peer in peers.items():
        expected = peer(truth, values, sample_weight=weights)
        assert METRICS[name].of(Answers(truth, values), weights) == pytest.approx(expected)


def test_the_threshold_falls_in_the_gap_between_the_classes():
    def chosen(scores, metric="roc_auc"):
        return choose_threshold(*two_classes([0, 0, 1, 1], scores)[:2], metric)

    assert chosen([0.1, 0.2, 0.8, 0.9]) == 0.5
    assert chosen([0.01, 0.02, 0.03, 0.04]) == 0.03
    assert 0.7 < chosen([0.6, 0.7, 0.8, 0.9], "accuracy") <= 0.8


def test_a_rare_class_gets_a_threshold_that_finds_it():
    draw = np.random.default_rng(0)
    chances = draw.beta(1, 12, 20_000)
    answers = two_classes((draw.random(20_000) < chances).astype(int), chances)
    tuned = answers._replace(threshold=choose_threshold(*answers[:2], "roc_auc"))
    best = max(metrics.f1_score(answers.truth, chances >= t) for t in np.arange(0.05, 0.3, 0.02))
    assert METRICS["f1"].of(answers) < 0.01 < best - 0.01 < METRICS["f1"].of(tuned)


def test_curves_are_those_worked_by_hand():
    roc, gains = curves(
        two_classes([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1]), Target(name="y", classes=["a", "b"])
    )
    assert roc["x", "y"].rows() == [(0, 0), (0, 0.5), (0.5, 0.5), (0.5, 1), (1, 1)]
    assert gains["x", "y"].rows() == [(0, 0), (0.25, 0.5), (0.5, 0.5), (0.75, 1), (1, 1)]


def test_the_bootstrap_is_paired_and_knows_which_way_is_better():
    truth = np.random.default_rng(0).normal(0, 100, 400)
    errors = np.random.default_rng(1).exponential(10, 400)
    extra = np.random.default_rng(2).normal(0.1, 0.2, 400).clip(-errors)
    # The errors vary far more than the models differ, which only pairing can see through.
    gain = bootstrap_gain(
        METRICS["mae"], *(Answers(truth, truth + e) for e in (errors, errors + extra))
    )
    margin = 1.96 * extra.std() / 20
    assert gain == pytest.approx((extra.mean() - margin, extra.mean() + margin), abs=0.003)


def test_mcnemars_test_counts_only_disagreements():
    first = two_classes([1] * 30, [1] * 9 + [0] * 2 + [1] * 19)
    second = two_classes([1] * 30, [0] * 9 + [1] * 2 + [1] * 19)
    assert mcnemar_p(first, second) == pytest.approx(binomtest(2, 11).pvalue)
    assert mcnemar_p(first, first) == 1


def test_scores_that_carry_nothing_do_not_flag_everyone():
    draw = np.random.default_rng(0)
    answers = two_classes((draw.random(400) < 0.14).astype(int), draw.uniform(0.13, 0.15, 400))
    assert choose_threshold(*answers[:2], "roc_auc") == pytest.approx(0.14, abs=0.002)
    assert choose_threshold(*two_classes(answers.truth, [0.14] * 400)[:2], "roc_auc") > 0.14


def test_weak_scores_flag_a_like_share_from_sample_to_sample():
    draw, shares = np.random.default_rng(0), []
    for _ in range(30):
        chances = draw.beta(4, 12, 250)
        answers = two_classes((draw.random(250) < chances).astype(int), chances)
        shares.append(np.mean(chances >= choose_threshold(*answers[:2], "roc_auc")))
    assert 0.2 < min(shares) < max(shares) < 0.6


@pytest.mark.parametrize(("lead", "expected"), [(1, 1), (0.12, 1), (0.07, 0), (0, 0), (-1, -1)])
def test_a_verdict_takes_a_lead_of_two_standard_errors(lead, expected):
    extra = np.random.default_rng(0).normal(size=400)
    extra = (extra - extra.mean()) / extra.std() + lead
    models = (Answers(np.zeros(400), errors) for errors in (np.full(400, 9.0), 9 + extra))
    assert verdict(METRICS["mae"], *models) == expected


def test_more_rows_of_the_same_entities_are_no_more_evidence():
    def gain(copies):
        errors = np.tile(np.random.default_rng(0).exponential(size=(2, 50)), copies)
        groups = np.tile(np.arange(50), copies)
        return bootstrap_gain(METRICS["mae"], *(Answers(0 * e, e, None, groups) for e in errors))

    assert gain(6) == pytest.approx(gain(1))
