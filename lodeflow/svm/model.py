"""A tuned, calibrated RBF classifier that is nothing but arrays, and so needs no pickle."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.utils import gen_batches

from lodeflow import progress
from lodeflow.learning.evaluation import Flags
from lodeflow.learning.preparation import Floats
from lodeflow.svm.estimators import SVC

COSTS = (0.1, 1.0, 10.0)
GAMMAS_TIMES_COLUMNS = (0.03, 0.3, 3.0)
FOLDS = 3
# Fitting takes time quadratic in the rows, or worse.
MOST_ROWS_TO_TUNE = 3_000
MOST_ROWS_TO_FIT = 20_000


class RbfModel(NamedTuple):
    """The probability is the logistic of a weighted sum of kernels."""

    support_vectors: Floats
    weights: Floats
    bias: Floats
    gamma: Floats
    cost: Floats

    def probabilities(self, points: Floats) -> Floats:
        sums = np.empty(len(points))
        for rows in gen_batches(len(points), 1024) if len(points) else ():
            kernels = rbf_kernel(points[rows], self.support_vectors, gamma=self.gamma.item())
            sums[rows] = (kernels * self.weights).sum(axis=1)
        return np.asarray(expit(sums + self.bias))


def fit(
    points: Floats, truth: Flags, cost: float | None, gamma: float | None, seed: int
) -> RbfModel:
    """Cross-validate the settings that are None, and calibrate on the winner's held-out scores."""
    costs = [cost] if cost else COSTS
    gammas = [gamma] if gamma else [each / points.shape[1] for each in GAMMAS_TIMES_COLUMNS]
    candidates = [SVC(C=c, gamma=g, class_weight="balanced") for c, g in product(costs, gammas)]
    rows = _stratified_sample(truth, MOST_ROWS_TO_TUNE, seed)
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    held_out = [
        cross_val_predict(svc, points[rows], truth[rows], cv=folds, method="decision_function")
        for svc in progress.track("tuning", candidates)
    ]
    best = int(np.argmax([roc_auc_score(truth[rows], scores) for scores in held_out]))
    platt = LogisticRegression(C=100).fit(held_out[best][:, None], truth[rows])

    progress.report("fitting")
    rows = _stratified_sample(truth, MOST_ROWS_TO_FIT, seed)
    svc = candidates[best].fit(points[rows], truth[rows])
    slope = platt.coef_.item()
    return RbfModel(
        support_vectors=svc.support_vectors_,
        weights=slope * svc.dual_coef_[0],
        bias=slope * svc.intercept_ + platt.intercept_,
        gamma=np.array([svc.gamma], float),
        cost=np.array([svc.C], float),
    )


def _stratified_sample(truth: Flags, most: int, seed: int) -> Flags:
    chosen = np.zeros(len(truth), np.bool_)
    for rows in (np.flatnonzero(truth), np.flatnonzero(~truth)):
        quota = max(FOLDS, most * len(rows) // len(truth))
        chosen[np.random.default_rng(seed).permutation(rows)[:quota]] = True
    return chosen
