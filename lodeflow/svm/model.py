"""A calibrated SVM that is nothing but arrays, and so needs no pickle."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lodeflow import importing
from lodeflow.arrays import Floats, Ints
from lodeflow.learning.arrays import Prepared, Truth
from lodeflow.learning.odds import expit, log_softmax, softmax
from lodeflow.svm import fitting
from lodeflow.svm.calibration import fit_sigmoid
from lodeflow.svm.machine import UNCALIBRATED, Machine
from lodeflow.svm.points import as_points
from lodeflow.svm.problem import Settings
from lodeflow.svm.space import Kernel

LEAST_SLOPE = 1e-3


class Recipe(NamedTuple):
    """The settings of one fit. A regression's `epsilon` is in deviations of its target."""

    kernel: str
    C: float
    gamma: float
    degree: int
    coef0: float
    is_balanced: bool
    epsilon: float

    @property
    def is_hard(self) -> bool:
        return bool(np.isinf(self.C))

    def kernel_function(self) -> Kernel:
        return Kernel(self.kernel, self.gamma, self.coef0, self.degree)


@dataclass(frozen=True)
class Model:
    """A machine's decision values, and how they become probabilities or the target's units."""

    machine: Machine
    classes: Ints  # those that it has seen; none in regression
    class_count: int
    is_pairwise: bool  # or else it has a value for each class against the rest
    slope: float = 1.0
    offset: float = 0.0

    def arrays(self) -> dict[str, NDArray[Any]]:
        shape = np.array([self.class_count, self.is_pairwise])
        scale = np.array([self.slope, self.offset])
        return self.machine.arrays() | {"classes": self.classes, "shape": shape, "scale": scale}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        count, is_pairwise = arrays["shape"].tolist()
        machine = Machine.from_arrays(arrays)
        return cls(machine, arrays["classes"], count, bool(is_pairwise), *arrays["scale"].tolist())

    def predict(self, points: Prepared, roughly: bool = False) -> Floats:
        return self.outputs(self.scores(points, roughly))

    def scores(self, points: Prepared, roughly: bool = False) -> Floats:
        """A value per row or, with several classes, per row and class that it has seen.

        A class is as strong as its worst duel, so one that wins them all comes first.
        """
        if self.is_pairwise and len(self.classes) > 2:
            return self.machine.worst_duels(points, roughly)
        values = self.machine.decide(points, roughly)
        if self.class_count <= 2:
            return values[:, 0]
        return values * [-1, 1] if len(self.classes) == 2 else values

    def outputs(self, scores: Floats) -> Floats:
        scaled = self.slope * scores + self.offset
        if self.class_count <= 2:
            return expit(np.outer(scaled, [-1, 1])) if self.class_count else scaled
        chances = np.zeros((len(scores), self.class_count))
        chances[:, self.classes] = softmax(scaled)
        return chances

    def calibrated(self, scores: Floats, truth: Truth) -> Self:
        """On rows that it was not fitted on: Platt's sigmoid, or the temperature of a softmax."""
        if self.class_count == 2:
            slope, offset = fit_sigmoid(scores, truth == 1)
            if slope < LEAST_SLOPE:  # it has learned nothing; it must not learn to rank backwards
                slope, offset = LEAST_SLOPE, np.log((truth.sum() + 1) / ((1 - truth).sum() + 1))
            return replace(self, slope=float(slope), offset=float(offset))
        with importing.alone:
            from scipy.optimize import minimize_scalar

        is_known = np.isin(truth, self.classes)
        if not is_known.any():
            return self
        scores, places = scores[is_known], np.searchsorted(self.classes, truth[is_known])
        doubt = 1 / (len(places) + 2)  # as Platt's: a faultless sample does not prove certainty

        def loss(log_slope: float) -> float:
            logs = log_softmax(np.exp(log_slope) * scores)
            return -float(
                (1 - doubt) * logs[np.arange(len(places)), places].mean() + doubt * logs.mean()
            )

        best = minimize_scalar(loss, bounds=(-5, 8), method="bounded", options={"xatol": 0.01})
        return replace(self, slope=float(np.exp(best.x)))


def fit_exactly(
    points: Prepared, truth: Truth, weights: Floats, recipe: Recipe, class_count: int
) -> tuple[Model, fitting.Fit]:
    """The model is not yet calibrated. `weights` are those of classes that were sampled."""
    table, kernel = as_points(points), recipe.kernel_function()
    if class_count:
        classes, labels, sizes = np.unique(truth, return_inverse=True, return_counts=True)
        costs = recipe.C * ((sizes.mean() / sizes)[labels] if recipe.is_balanced else weights)
        problems = fitting.pair_problems(labels, len(classes), costs)
    else:
        classes, labels = np.empty(0, np.int64), np.zeros(len(truth), np.int64)
        problems = [fitting.regression_problem(truth, recipe.C * weights, recipe.epsilon)]
    space = fitting.space_of(kernel, table)
    solutions = fitting.solve_all(space, problems, Settings.usual(len(truth)))
    fit = fitting.gather(problems, solutions, labels, len(classes) or 1)
    machine = fit.machine(kernel, space, table[fit.support], UNCALIBRATED)
    return Model(machine, classes, class_count, True), fit
