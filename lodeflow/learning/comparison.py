"""Whether one model beats another on the same rows by more than chance."""

from typing import NamedTuple

import numpy as np

from lodeflow import importing
from lodeflow.learning import splitting
from lodeflow.learning.metrics import Answers, Metric

RESAMPLES, FIRST_RESAMPLES = 1_000, 100
MOST_ROWS = 20_000
EXACT_MCNEMAR_BELOW = 25


class Gain(NamedTuple):
    """The 95% interval of how much better the first of two models is."""

    low: float
    high: float


def bootstrap_gain(
    metric: Metric, first: Answers, second: Answers, resamples: int = RESAMPLES
) -> Gain:
    """Each resample of the entities, whose rows are in random order, measures both models."""
    rows, weights = splitting.sample(first.truth, MOST_ROWS)
    ours, theirs = metric.digest(first.take(rows)), metric.digest(second.take(rows))
    generator, gains = np.random.default_rng(0), np.empty(resamples)
    groups = rows if first.groups is None else first.groups[rows]
    group_of_row = np.unique(groups, return_inverse=True)[1]
    count = group_of_row.max() + 1
    for resample in range(resamples):
        times = np.bincount(generator.integers(0, count, count), None, count)
        drawn = weights * times[group_of_row]
        gains[resample] = metric.sign * (ours(drawn) - theirs(drawn))
    gains = gains[~np.isnan(gains)]  # a resample may miss a rare class
    low, high = np.quantile(gains, [0.025, 0.975]) if len(gains) else (-np.inf, np.inf)
    return Gain(float(low), float(high))


def verdict(metric: Metric, first: Answers, second: Answers) -> int:
    """1 if the first is significantly better, -1 if worse, and else 0."""
    gain = bootstrap_gain(metric, first, second, FIRST_RESAMPLES)
    # More resamples move an end by about a fifteenth of the width, so few settle a clear case.
    if min(abs(gain.low), abs(gain.high)) < (gain.high - gain.low) / 4:
        gain = bootstrap_gain(metric, first, second)
    return (gain.low > 0) - (gain.high < 0)


def mcnemar_p(first: Answers, second: Answers) -> float:
    """The chance of so lopsided a count of mistakes, if both models made equally many."""
    with importing.alone:
        from mlxtend.evaluate import mcnemar, mcnemar_table

    table = mcnemar_table(first.truth, first.predicted, second.predicted)
    return float(mcnemar(table, exact=table[0, 1] + table[1, 0] < EXACT_MCNEMAR_BELOW)[1])
