"""SVMs on more rows than SMO can take: scikit-learn's averaged SGD on the hinge loss.

A kernel is approximated by Nystroem's method. Its features are made a batch at a time, and the
result is again a weighted sum of kernels, so it is stored and scored as an exact model is.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from lodeflow import importing, progress, threads
from lodeflow.arrays import Floats
from lodeflow.learning import splitting
from lodeflow.learning.arrays import Prepared, Truth
from lodeflow.sharing import share
from lodeflow.svm.machine import UNCALIBRATED, Machine
from lodeflow.svm.model import Model, Recipe, fit_exactly
from lodeflow.svm.space import Kernel, Space

LANDMARKS = 1_000
ROWS_FOR_LANDMARKS = 10_000
BATCH_ROWS, BATCHES_AT_ONCE = 4_096, 4
STRIP = 128  # columns of the triangle that are multiplied at once
LEAST_STEPS, MOST_EPOCHS = 600_000, 50
RATES = (1.0, 0.1)  # for classes and for values, on features of unit length
WEAKEST_DIRECTION = 1e-7  # of the strongest; single precision drowns weaker ones


def fit_approximately(
    points: Prepared, truth: Truth, recipe: Recipe, class_count: int, seed: int
) -> Model:
    """The rows are in random order."""
    with threads.one_blas_thread():
        if recipe.kernel == "linear":
            weights, intercepts = _descend(lambda rows: rows, points, truth, recipe, seed)
            kernel, vectors, weights = Kernel("poly", 1.0, 0.0, 1), weights, np.eye(len(weights))
        else:
            kernel = recipe.kernel_function()
            vectors = _landmarks(points, truth, recipe, class_count)
            space = Space(kernel, vectors)
            whitening = _whitening(space.values(vectors))
            features = partial(_features, space, whitening.astype(np.float32))
            weights, intercepts = _descend(features, points, truth, recipe, seed)
            weights = weights @ whitening.T
    machine = Machine(kernel, vectors, np.array([len(vectors)]), weights, intercepts, UNCALIBRATED)
    classes = np.unique(truth) if class_count else np.empty(0, np.int64)
    return Model(machine, classes, class_count, is_pairwise=False)


def _landmarks(points: Prepared, truth: Truth, recipe: Recipe, class_count: int) -> Floats:
    """A sample's support vectors come first, since they lie where the boundary needs detail."""
    rows, weights = splitting.sample(truth, ROWS_FOR_LANDMARKS)
    _, fit = fit_exactly(points[rows], truth[rows], weights, recipe, class_count)
    is_idle = ~np.isin(np.arange(len(rows)), fit.support)
    return points[rows[np.argsort(is_idle, kind="stable")[:LANDMARKS]]].astype(float)


def _whitening(kernels: Floats) -> Floats:
    strengths, directions = np.linalg.eigh(kernels)
    is_kept = strengths > WEAKEST_DIRECTION * strengths[-1]
    # Turned into a triangle, which halves the work of applying it.
    return np.asarray(np.linalg.qr((directions[:, is_kept] / np.sqrt(strengths[is_kept])).T, "r")).T


def _features(space: Space, whitening: Prepared, points: Prepared) -> Prepared:
    kernels = space.values(points.astype(float), single=True).T
    features = np.empty((len(points), whitening.shape[1]), np.float32)
    for first in range(0, whitening.shape[1], STRIP):
        strip = slice(first, first + STRIP)
        np.matmul(kernels[:, first:], whitening[first:, strip], out=features[:, strip])
    return features


def _descend(
    features: Callable[[Prepared], Prepared],
    points: Prepared,
    truth: Truth,
    recipe: Recipe,
    seed: int,
) -> tuple[Floats, Floats]:
    """The weights of the features, a line for each class against the rest, and the intercepts."""
    with importing.alone:
        from sklearn.linear_model import SGDClassifier, SGDRegressor

    length = float(np.mean(np.square(features(points[:BATCH_ROWS])).sum(axis=1))) or 1.0
    epochs = min(-(-LEAST_STEPS // len(points)), MOST_EPOCHS)
    settings = {
        "alpha": 1 / (recipe.C * len(points)),
        "learning_rate": "constant",
        "eta0": RATES[truth.dtype.kind == "f"] / length,
        "average": epochs * len(points) // 10,  # from this step on
        "random_state": seed,
    }
    if truth.dtype.kind == "f":
        descent = SGDRegressor("epsilon_insensitive", epsilon=recipe.epsilon, **settings)
        learn = descent.partial_fit
    else:
        classes, counts = np.unique(truth, return_counts=True)
        balance = dict(zip(classes.tolist(), counts.mean() / counts, strict=True))
        descent = SGDClassifier(
            class_weight=balance if recipe.is_balanced else None,
            n_jobs=threads.thread_count(),
            **settings,
        )
        learn = partial(descent.partial_fit, classes=classes)
    batches = [slice(first, first + BATCH_ROWS) for first in range(0, len(points), BATCH_ROWS)]
    batches *= epochs
    for first in progress.track("fitting", range(0, len(batches), BATCHES_AT_ONCE)):
        some = batches[first : first + BATCHES_AT_ONCE]
        learn(
            np.concatenate(share(lambda rows: features(points[rows]), some)),
            np.concatenate([truth[rows] for rows in some]),
        )
    return np.atleast_2d(descent.coef_).astype(float), descent.intercept_.astype(float)
