"""Probabilities from decision values: Platt's sigmoid for a pair, and the coupling of pairs."""

import numpy as np

from lodeflow.arrays import Bools, Floats
from lodeflow.learning.odds import fit_logistic

LEAST_PROBABILITY = 1e-7  # of a pair; certainty would make the coupling singular


def fit_sigmoid(
    scores: Floats, is_positive: Bools, weights: Floats | None = None
) -> tuple[float, float]:
    """The slope and offset for which `expit(slope * score + offset)` is likeliest.

    The labels are softened as Platt did, so separable scores do not give an infinite slope.
    """
    weights = np.ones(len(scores)) if weights is None else weights / weights.mean()
    positives, negatives = weights[is_positive].sum(), weights[~is_positive].sum()
    targets = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, scale = scores.mean(), max(scores.std(), 1e-9)
    (slope,), offset = fit_logistic((scores[None] - centre) / scale, targets, weights, 1e-9)
    return float(slope / scale), float(offset - slope * centre / scale)


def couple(pairwise: Floats, classes: int) -> Floats:
    """The class probabilities that agree best with those of the pairs (Wu, Lin and Weng, 2004).

    `pairwise` has a column for each pair (0, 1), (0, 2), ...: the probability of its first class.
    """
    first, second = np.triu_indices(classes, 1)
    wins = np.zeros((len(pairwise), classes, classes))
    wins[:, first, second] = pairwise.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    wins[:, second, first] = 1 - wins[:, first, second]
    system = -wins * wins.transpose(0, 2, 1)
    system[:, range(classes), range(classes)] = np.square(wins).sum(axis=1)
    # Adding a constant keeps the minimum among probabilities, and makes the system regular.
    shares = np.linalg.solve(system + 1, np.ones(classes)).clip(1e-300)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
