"""Probabilities from decision values: Platt's sigmoid for a pair, and the coupling of pairs."""

import numpy as np
from scipy.special import expit, log_expit

from lodeflow.cluster.arrays import Bools, Floats

NEWTON_STEPS = 100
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
    design = np.array([(scores - centre) / scale, np.ones(len(scores))])

    def logits(line: Floats) -> Floats:
        return np.asarray(line[0] * design[0] + line[1])

    def loss(line: Floats) -> float:
        values = logits(line)
        return float((weights * ((1 - targets) * values - log_expit(values))).sum())

    line = np.array([0, np.log((positives + 1) / (negatives + 1))])
    for _ in range(NEWTON_STEPS):
        chances = expit(logits(line))
        gradient = np.einsum("ij,j", design, weights * (chances - targets))
        hessian = np.einsum("ij,kj", design * (weights * chances * (1 - chances)), design)
        step, before = np.linalg.solve(hessian + 1e-9 * np.eye(2), gradient), loss(line)
        while np.abs(step).max() > 1e-7 and loss(line - step) > before:
            step /= 2
        line -= step
        if np.abs(step).max() <= 1e-7:
            break
    return float(line[0] / scale), float(line[1] - line[0] * centre / scale)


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
