"""Choosing C, gamma and class weights by cross-validation.

From a coarse grid, the search walks to the best neighbour on a finer one until none is better.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from lodeflow import resources, threads
from lodeflow.arrays import Bools
from lodeflow.learning import splitting
from lodeflow.learning.arrays import Keys, Prepared, Truth
from lodeflow.learning.metrics import METRICS, Answers, choose_threshold
from lodeflow.spreading import spread
from lodeflow.svm.model import Recipe, fit_exactly
from lodeflow.svm.smo import InseparableError

MOST_ROWS = 3_000
FEW_ROWS = 1_500  # which get five folds, and more get three
STRIDE = 3.0
# In strides from a C of 1, and from a gamma of one over the total variance.
FIRST_COSTS, COSTS = (0, 2), range(-4, 6)
FIRST_GAMMAS, GAMMAS = (0, -2, 1), range(-5, 5)
EVEN_ENOUGH = 0.6  # the rarest class against the commonest; class weights then change little
DIGITS = 4  # of the metric that count; log loss settles ties


class Place(NamedTuple):
    cost: int
    gamma: int
    is_balanced: bool


class Trial(NamedTuple):
    recipe: Recipe
    value: float  # the metric's mean over the folds
    log_loss: float


def tune(
    points: Prepared,
    truth: Truth,
    groups: Keys,
    start: Recipe,
    free: set[str],
    metric: str,
    class_count: int,
) -> list[Trial]:
    """Vary the fields of `start` that are `free`. The best trial comes first."""
    rows, weights = splitting.sample(truth, MOST_ROWS)
    folds = splitting.folds(truth[rows], groups[rows], 5 if len(rows) < FEW_ROWS else 3)
    usable = [int(fold) for fold in np.unique(folds) if _can_test(truth[rows], folds == fold)]
    if not class_count or _is_even(truth):
        free = free - {"is_balanced"}
    if not free or not usable:
        return []

    def recipe(place: Place) -> Recipe:
        cost, gamma = start.C * STRIDE**place.cost, start.gamma * STRIDE**place.gamma
        return start._replace(C=cost, gamma=gamma, is_balanced=place.is_balanced)

    def merit(place: Place) -> tuple[float, float]:
        return round(METRICS[metric].sign * trials[place].value, DIGITS), -trials[place].log_loss

    trials: dict[Place, Trial] = {}
    with resources.scratch_folder() as folder:
        sample = {"points": points[rows], "truth": truth[rows], "weights": weights, "folds": folds}
        safetensors.numpy.save_file(sample, file := folder / "sample.safetensors")
        candidates: Iterable[Place] = _first_places(free, start)
        while untried := [place for place in candidates if place not in trials]:
            results = spread(
                partial(_try, file, metric, class_count),
                product(map(recipe, untried), usable),
                activity="tuning",
                side_by_side=threads.thread_count(),
            )
            means = np.reshape(results, (len(untried), len(usable), 2)).mean(axis=1).tolist()
            trials |= {p: Trial(recipe(p), *mean) for p, mean in zip(untried, means, strict=True)}
            candidates = _neighbours(max(trials, key=merit), free)
    return [trials[place] for place in sorted(trials, key=merit, reverse=True)]


def _is_even(truth: Truth) -> bool:
    counts = np.unique(truth, return_counts=True)[1]
    return bool(counts.min() >= EVEN_ENOUGH * counts.max())


def _can_test(truth: Truth, is_held_out: Bools) -> bool:
    sides = (truth[is_held_out], truth[~is_held_out])
    return all(len(side) > 1 and np.ptp(side) > 0 for side in sides)


def _first_places(free: set[str], start: Recipe) -> list[Place]:
    axes = (
        FIRST_COSTS if "C" in free else [0],
        FIRST_GAMMAS if "gamma" in free else [0],
        (False, True) if "is_balanced" in free else [start.is_balanced],
    )
    return [Place(*place) for place in product(*axes)]


def _neighbours(place: Place, free: set[str]) -> Iterator[Place]:
    """Good settings lie along a ridge, on which a wider kernel needs a higher cost."""
    for cost, gamma in ((-1, 0), (1, 0), (0, -1), (0, 1), (1, -1), (-1, 1)):
        is_allowed = ("C" in free or not cost) and ("gamma" in free or not gamma)
        if is_allowed and place.cost + cost in COSTS and place.gamma + gamma in GAMMAS:
            yield place._replace(cost=place.cost + cost, gamma=place.gamma + gamma)
    if "is_balanced" in free:
        yield place._replace(is_balanced=not place.is_balanced)


def _try(
    file: Path, metric: str, class_count: int, task: tuple[Recipe, int]
) -> tuple[float, float]:
    """The metric and the log loss of one recipe on one fold."""
    (recipe, fold), sample = task, safetensors.numpy.load_file(file)
    held_out = sample["folds"] == fold
    points, truth, weights = (sample[name] for name in ("points", "truth", "weights"))
    try:
        model, _ = fit_exactly(
            points[~held_out], truth[~held_out], weights[~held_out], recipe, class_count
        )
    except InseparableError:  # a narrower kernel may yet separate them
        return -METRICS[metric].sign * np.inf, np.inf
    scores = model.scores(points[held_out], roughly=True)
    truth, weights = truth[held_out], weights[held_out]
    if not class_count:
        return METRICS[metric].of(Answers(truth, scores)), 0.0
    outputs = model.calibrated(scores, truth).outputs(scores)
    answers = Answers(truth, outputs, choose_threshold(truth, outputs, metric))
    return METRICS[metric].of(answers, weights), METRICS["log_loss"].of(answers, weights)
