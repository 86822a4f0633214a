"""The simple models, beside scikit-learn's."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge

from lodeflow.learning.baselines import linear_models
from lodeflow.learning.target import Target


@pytest.mark.parametrize(("columns", "classes"), [(6, 2), (6, 3), (70, 2)])
def test_classifiers_give_scikit_learns_probabilities(columns, classes):
    points, truth = make_classification(
        300, columns, n_informative=4, n_classes=classes, random_state=0
    )
    truth[:40] = 0
    target = Target(name="y", classes=["unseen", *map(str, range(classes))])
    models = linear_models(points, truth + 1, target)
    for name, peer, slack in (
        ("lda", LinearDiscriminantAnalysis("lsqr", shrinkage=1e-4), 1e-8),
        ("logistic", LogisticRegression(tol=1e-9, max_iter=1000), 5e-3),
    ):
        expected = np.c_[np.zeros(300), peer.fit(points, truth).predict_proba(points)]
        assert models[name](points) == pytest.approx(expected, abs=slack)


def test_the_line_is_scikit_learns_ridge():
    points, values = np.split(np.random.default_rng(0).normal(5, 1, (50, 4)), [3], axis=1)
    predict = linear_models(points, values[:, 0], Target(name="y", classes=[]))["linear"]
    assert predict(points) == pytest.approx(Ridge().fit(points, values[:, 0]).predict(points))
