"""Simple models, which a real one has to beat.

They are scikit-learn's, in a few lines where that spares a small step the second of importing it.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

from lodeflow import importing, threads
from lodeflow.arrays import Floats, Ints
from lodeflow.learning.arrays import Predict, Prepared, Truth
from lodeflow.learning.odds import expit, fit_logistic, softmax
from lodeflow.learning.target import Target

ROWS = (5_000, 100_000)  # the least and the most to fit on
WORK = 2e8  # rows times columns times classes
SHRINKAGE = 1e-4
MOST_NEWTON_COLUMNS = 64


def chance(truth: Truth, target: Target) -> tuple[str, Callable[[int], Floats]]:
    """The baseline that gives any number of rows the same answer."""
    if target.task == "regression":
        return "mean", lambda rows: np.full(rows, truth.mean())
    shares = np.bincount(truth, minlength=len(target.classes)) / len(truth)
    return "majority", lambda rows: np.tile(shares, (rows, 1))


def rows_to_fit(columns: int, target: Target) -> int:
    return int(np.clip(WORK / columns / max(len(target.classes), 1), *ROWS))


def linear_models(points: Prepared, truth: Truth, target: Target) -> dict[str, Predict]:
    values = points.astype(float)
    if target.task == "regression":
        slopes, offset = _ridge(values, truth)
        return {"linear": lambda points: points @ slopes + offset}
    classes, labels = np.unique(truth, return_inverse=True)
    if not 1 < len(classes) < len(truth):
        return {}

    def predict(slopes: Floats, offsets: Floats, points: Prepared) -> Floats:
        outputs = np.zeros((len(points), len(target.classes)))
        outputs[:, classes] = softmax(points @ slopes + offsets)
        return outputs

    fits = {"lda": _discriminants, "logistic": _logistic}
    return {name: partial(predict, *fit(values, labels)) for name, fit in fits.items()}


def recency(days: Floats, truth: Truth) -> Callable[[Floats], Floats]:
    """Ranks by the days since the last purchase: the longer, the likelier to have left."""
    (slope,), offset = fit_logistic(np.log1p(days)[None], truth, np.ones(len(truth)), 1)

    def predict(days: Floats) -> Floats:
        chances = expit(max(slope, 1e-3) * np.log1p(days) + offset)
        return np.column_stack([1 - chances, chances])

    return predict


def _ridge(points: Floats, truth: Floats) -> tuple[Floats, float]:
    centred = points - (centre := points.mean(axis=0))
    slopes = np.linalg.solve(centred.T @ centred + np.eye(len(centre)), truth @ centred)
    return slopes, truth.mean() - centre @ slopes


def _discriminants(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """A column of slopes, and an offset, for each class."""
    sizes = np.bincount(labels)
    means = np.array([points[labels == label].mean(axis=0) for label in range(len(sizes))])
    centred = points - means[labels]
    covariance = centred.T @ centred / len(points)
    ridge = SHRINKAGE * (covariance.diagonal().mean() or 1) * np.eye(len(covariance))
    slopes = np.linalg.solve((1 - SHRINKAGE) * covariance + ridge, means.T)
    return slopes, np.log(sizes) - (means.T * slopes).sum(axis=0) / 2


def _logistic(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    if labels.max() == 1 and points.shape[1] <= MOST_NEWTON_COLUMNS:
        slopes, offsets = fit_logistic(points.T, labels.astype(float), np.ones(len(labels)), 1)
    else:
        with importing.alone:
            from sklearn.linear_model import LogisticRegression

        # The block holds only for libraries that are loaded by then.
        with threads.one_blas_thread(), warnings.catch_warnings(action="ignore"):
            fitted = LogisticRegression(max_iter=200).fit(points, labels)
        slopes, offsets = fitted.coef_.T, fitted.intercept_
    if labels.max() == 1:  # they are the second class's, against the first
        return np.outer(slopes, [0, 1]), np.append(0, offsets)
    return slopes, np.asarray(offsets)
