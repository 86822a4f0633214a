"""Between log odds and probabilities.

SciPy and scikit-learn have all this, but importing them takes longer than a small step does.
"""

from typing import Any

import numpy as np

from lodeflow.arrays import Floats

NEWTON_STEPS = 100
LEAST_STEP = 1e-7


def expit(logits: Any) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.minimum(-logits, 700))))


def log_softmax(logits: Floats) -> Floats:
    """Of each row."""
    logits = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(logits - np.log(np.exp(logits).sum(axis=1, keepdims=True)))


def softmax(logits: Floats) -> Floats:
    return np.asarray(np.exp(log_softmax(logits)))


def fit_logistic(
    columns: Floats, targets: Floats, weights: Floats, penalty: float
) -> tuple[Floats, float]:
    """The slopes and the offset for which `expit(slopes @ columns + offset)` is likeliest.

    `columns` has a line for each, and `penalty` weighs half the slopes' squares. Newton's method,
    without BLAS, whose rounding varies with the threads.
    """
    design = np.vstack([columns, np.ones(len(targets))])
    penalties = np.append(np.full(len(columns), penalty), 1e-9)

    def state(line: Floats) -> tuple[Floats, float]:
        logits = np.einsum("i,ij", line, design)
        losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - targets * logits
        return logits, np.einsum("i,i", weights, losses) + (penalties * line**2).sum() / 2

    share = np.average(targets, weights=weights)
    line = np.append(np.zeros(len(columns)), np.log(share / (1 - share)))
    logits, loss = state(line)
    for _ in range(NEWTON_STEPS):
        chances = expit(logits)
        gradient = np.einsum("ij,j", design, weights * (chances - targets)) + penalties * line
        hessian = np.einsum("ij,kj", design * (weights * chances * (1 - chances)), design)
        step = np.linalg.solve(hessian + np.diag(penalties), gradient)
        while np.abs(step).max() > LEAST_STEP and (tried := state(line - step))[1] > loss:
            step /= 2
        line -= step
        if np.abs(step).max() <= LEAST_STEP:
            break
        logits, loss = tried
    return line[:-1], float(line[-1])
