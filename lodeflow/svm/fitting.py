"""From labels or values to dual problems, and from their solutions to a machine's arrays."""

import math
from collections.abc import Callable
from itertools import combinations
from threading import Event
from typing import NamedTuple

import numpy as np

from lodeflow import progress
from lodeflow.cluster.arrays import Bools, Floats, Ints
from lodeflow.svm.calibration import fit_sigmoid
from lodeflow.svm.problem import Gram, Problem, Settings, Solution
from lodeflow.svm.sharing import share
from lodeflow.svm.smo import Solver

FOLDS = 5
FEWEST_ROWS_TO_SHARE = 300  # in a problem; below, Python's share of the work keeps a thread waiting


class Fit(NamedTuple):
    support: Ints
    counts: Ints
    coefficients: Floats
    margins: Floats  # for each coefficient, its row's decision value, signed towards its class
    is_bounded: Bools
    solutions: list[Solution]


class _CalledOffError(Exception):
    """Ends the work on a helper thread, when that of the caller has ended."""


def pair_problems(labels: Ints, classes: int, costs: Floats) -> list[Problem]:
    """One for each pair of classes. Rows that cost nothing take no part."""
    members = [np.flatnonzero((labels == label) & (costs > 0)) for label in range(classes)]
    problems = []
    for first, second in combinations(members, 2):
        rows = np.concatenate([first, second])
        signs = np.ones(len(rows))
        signs[len(first) :] = -1
        bounds = signs * costs[rows]
        problems.append(Problem(rows, signs, np.minimum(bounds, 0), np.maximum(bounds, 0)))
    return problems


def regression_problem(values: Floats, costs: Floats, epsilon: float) -> Problem:
    rows = np.flatnonzero(costs > 0)
    return Problem(rows, values[rows], -costs[rows], costs[rows], epsilon)


def solve_all(
    gram: Gram, problems: list[Problem], settings: Settings, activity: str = "fitting"
) -> list[Solution]:
    """Solve the problems side by side, and report the progress of them all."""
    finished: list[int] = []
    most, called_off = 0, Event()

    def solve(number: int) -> Solution:
        def pulse(done: float) -> None:
            if called_off.is_set():
                raise _CalledOffError
            nonlocal most
            most = max(most, int(100 * (len(finished) + done) / len(problems)))
            progress.report(activity, most, 100)

        solution = _solve(gram, problems[number], settings, pulse)
        finished.append(number)
        return solution

    if sum(len(problem.rows) for problem in problems) < FEWEST_ROWS_TO_SHARE * len(problems):
        return [solve(number) for number in range(len(problems))]
    try:
        return share(solve, range(len(problems)))
    finally:
        called_off.set()


def _solve(
    gram: Gram, problem: Problem, settings: Settings, pulse: Callable[[float], None]
) -> Solution:
    if problem.lower.any() and problem.upper.any():
        return Solver(gram, problem, settings, pulse).solve()
    # One class has no rows, or none with a weight, so the other always wins.
    vote = float(problem.targets[0]) if len(problem.rows) else 0.0
    return Solution(np.zeros(len(problem.rows)), problem.targets, vote, 0, 0, 0, 0, 0)


def gather(problems: list[Problem], solutions: list[Solution], labels: Ints, classes: int) -> Fit:
    """Lay the coefficients out as LIBSVM does: a column per vector, and a line per other class."""
    shape = max(classes - 1, 1), len(labels)
    coefficients, margins, is_bounded = np.zeros(shape), np.zeros(shape), np.zeros(shape, bool)
    pairs = combinations(range(classes), 2) if classes > 1 else [(0, 1)]
    for (first, second), problem, solution in zip(pairs, problems, solutions, strict=True):
        cells = np.where(labels[problem.rows] == first, second - 1, first), problem.rows
        values = coefficients[cells] = solution.coefficients
        margins[cells] = solution.outputs * problem.targets
        is_bounded[cells] = (values == problem.lower) | (values == problem.upper)
    support = np.flatnonzero(coefficients.any(axis=0))
    support = support[np.argsort(labels[support], kind="stable")]
    counts = np.bincount(labels[support], minlength=classes)
    coefficients = coefficients.take(support, axis=1)
    return Fit(
        support, counts, coefficients, margins[:, support], is_bounded[:, support], solutions
    )


def calibrate(
    gram: Gram,
    problems: list[Problem],
    settings: Settings,
    weights: Floats,
    random: np.random.RandomState,
) -> Floats:
    """Each pair's sigmoid, fitted to the decision values of rows that were held out."""
    sigmoids, folds = np.zeros((len(problems), 2)), []
    for problem in problems:
        order = np.lexsort((random.permutation(len(problem.rows)), problem.targets))
        folds.append(np.argsort(order) % FOLDS)
    scores = [np.zeros(len(problem.rows)) for problem in problems]
    for fold in range(FOLDS):
        parts = [
            Problem(*(array[own != fold] for array in problem[:4]))
            for problem, own in zip(problems, folds, strict=True)
        ]
        solutions = solve_all(gram, parts, settings, f"calibrating, fold {fold + 1} of {FOLDS}")
        for number, (part, solution) in enumerate(zip(parts, solutions, strict=True)):
            support, held = solution.coefficients.nonzero()[0], folds[number] == fold
            wanted = problems[number].rows[held]
            sums = gram.sums(part.rows[support], solution.coefficients[support], wanted, False)
            scores[number][held] = sums + solution.intercept
    for number, problem in enumerate(problems):
        if len(problem.rows):
            sigmoids[number] = fit_sigmoid(
                scores[number], problem.targets > 0, weights[problem.rows]
            )
    return sigmoids


def margin_width(solution: Solution) -> float:
    return 2 / math.sqrt(solution.square_norm) if solution.square_norm > 0 else math.inf
