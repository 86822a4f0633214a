"""Simple models, which a real one has to beat.

scikit-learn is imported only to fit, since it would double the time of scoring a small file.
"""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit

from lodeflow.learning.arrays import Floats, Points, Predict, Truth
from lodeflow.learning.target import Target

ROWS = (5_000, 100_000)  # the least and the most to fit on
WORK = 2e8  # rows times columns times classes


def chance(truth: Truth, target: Target) -> tuple[str, Callable[[int], Floats]]:
    """The baseline that gives any number of rows the same answer."""
    if target.task == "regression":
        return "mean", lambda rows: np.full(rows, truth.mean())
    shares = np.bincount(truth, minlength=len(target.classes)) / len(truth)
    return "majority", lambda rows: np.tile(shares, (rows, 1))


def rows_to_fit(columns: int, target: Target) -> int:
    return int(np.clip(WORK / columns / max(len(target.classes), 1), *ROWS))


def linear_models(points: Points, truth: Truth, target: Target) -> dict[str, Predict]:
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import LogisticRegression, Ridge

    if target.task == "regression":
        return {"linear": Ridge().fit(points.astype(float), truth).predict}
    estimators = {
        "lda": LinearDiscriminantAnalysis("lsqr", shrinkage=1e-4),
        "logistic": LogisticRegression(max_iter=200),
    }
    if not 1 < len(np.unique(truth)) < len(truth):
        return {}
    with warnings.catch_warnings(action="ignore"):  # of rare classes, and of slow convergence
        return {
            name: _over_all_classes(estimator.fit(points.astype(float), truth), target)
            for name, estimator in estimators.items()
        }


def recency(days: Floats, truth: Truth) -> Callable[[Floats], Floats]:
    """Ranks by the days since the last purchase: the longer, the likelier to have left."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression().fit(np.log1p(days)[:, None], truth)
    slope, offset = max(fitted.coef_.item(), 1e-3), fitted.intercept_.item()

    def predict(days: Floats) -> Floats:
        chances = expit(slope * np.log1p(days) + offset)
        return np.column_stack([1 - chances, chances])

    return predict


def _over_all_classes(fitted: Any, target: Target) -> Predict:
    def predict(points: Points) -> Floats:
        outputs = np.zeros((len(points), len(target.classes)))
        outputs[:, fitted.classes_] = fitted.predict_proba(points.astype(float))
        return outputs

    return predict
