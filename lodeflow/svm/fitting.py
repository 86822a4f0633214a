"""From labels or values to dual problems, and from their solutions to a machine's arrays."""

import math
from collections.abc import Callable
from itertools import combinations
from threading import Event
from typing import NamedTuple

import numpy as np

from lodeflow import progress
from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.errors import InputError
from lodeflow.sharing import share
from lodeflow.svm.calibration import fit_sigmoid
from lodeflow.svm.linear import LinearSpace
from lodeflow.svm.machine import Machine
from lodeflow.svm.points import Points
from lodeflow.svm.problem import Gram, Problem, Settings, Solution
from lodeflow.svm.small import solve_small
from lodeflow.svm.smo import Solver
from lodeflow.svm.space import Kernel, Space

FOLDS = 5
LARGEST_KERNEL_VALUE = 1e150
MOST_SMALL_ROWS = 300  # in a problem; with so few, Python would keep a second thread waiting
FEWEST_TO_BATCH = 3  # small problems; one alone is not worth compiling a kernel for
BATCH_SIZES = (8, 256)  # the least and the most


class Fit(NamedTuple):
    support: Ints
    counts: Ints
    coefficients: Floats
    margins: Floats  # for each coefficient, its row's decision value, signed towards its class
    is_bounded: Bools
    solutions: list[Solution]

    @property
    def violation(self) -> float:
        return max(solution.violation for solution in self.solutions)

    def machine(self, kernel: Kernel, gram: Gram, vectors: Points, sigmoids: Floats) -> Machine:
        sign = -1 if len(self.counts) == 2 else 1  # of two classes, the second is the positive one
        intercepts = sign * np.array([solution.intercept for solution in self.solutions])
        coefficients, sigmoids = sign * self.coefficients, sigmoids * [1, sign]
        machine = Machine(kernel, vectors, self.counts, coefficients, intercepts, sigmoids)
        if isinstance(gram, LinearSpace):  # it was solved around its centre
            machine.intercepts -= (machine.normals * gram.centre).sum(axis=1)
        return machine


class _CalledOffError(Exception):
    """Ends the work on a helper thread, when that of the caller has ended."""


def space_of(kernel: Kernel, points: Points) -> Space:
    space = (LinearSpace if kernel.name == "linear" else Space)(kernel, points)
    if not space.largest < LARGEST_KERNEL_VALUE:
        raise InputError(
            "The kernel's values are not finite: the input has large values, and needs scaling."
        )
    return space


def pair_problems(labels: Ints, classes: int, costs: Floats) -> list[Problem]:
    """One for each pair of classes. Rows that cost nothing take no part."""
    as_first, as_second = [], []
    for label in range(classes):
        rows = np.flatnonzero((labels == label) & (costs > 0))
        ones, zeros = np.ones(len(rows)), np.zeros(len(rows))
        as_first.append((rows, np.array([ones, zeros, costs[rows]])))
        as_second.append((rows, np.array([-ones, -costs[rows], zeros])))
    problems = []
    for first, second in combinations(range(classes), 2):
        (own_rows, own), (other_rows, other) = as_first[first], as_second[second]
        both = np.concatenate((own, other), axis=1)
        problems.append(Problem(np.concatenate((own_rows, other_rows)), both[0], both[1], both[2]))
    return problems


def regression_problem(values: Floats, costs: Floats, epsilon: float) -> Problem:
    rows = np.flatnonzero(costs > 0)
    return Problem(rows, values[rows], -costs[rows], costs[rows], epsilon)


def solve_all(
    gram: Gram, problems: list[Problem], settings: Settings, activity: str = "fitting"
) -> list[Solution]:
    """Solve the problems side by side, and report the progress of them all."""
    finished: dict[int, Solution] = {}
    most, called_off = 0, Event()

    def pulse(done: float) -> None:
        nonlocal most
        if called_off.is_set():
            raise _CalledOffError
        most = max(most, int(100 * (len(finished) + done) / len(problems)))
        progress.report(activity, most, 100)

    def solve(numbers: list[int]) -> None:
        tries: list[Solution | None] = [None]
        if len(numbers) > 1:
            pulse(0)
            assert isinstance(gram, Space)
            tries = solve_small(gram, [problems[number] for number in numbers], settings)
        for number, found in zip(numbers, tries, strict=True):
            finished[number] = found or _solve(gram, problems[number], settings, pulse)

    try:
        batches = _batches([len(problem.rows) for problem in problems], isinstance(gram, Space))
        share(solve, batches)
    finally:
        called_off.set()
    progress.report(activity, 100, 100)
    return [finished[number] for number in range(len(problems))]


def _batches(sizes: list[int], may_join: bool) -> list[list[int]]:
    """The problems' numbers, the largest first: each large one alone, and small ones together."""
    order = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    small = sum(size <= MOST_SMALL_ROWS for size in sizes)
    large = len(sizes) - small if may_join and small >= FEWEST_TO_BATCH else len(sizes)
    step = int(np.clip(small // 4, *BATCH_SIZES))
    joined = [order[first : first + step] for first in range(large, len(order), step)]
    return [[number] for number in order[:large]] + joined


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
    rows, targets, lower, upper = map(np.concatenate, list(zip(*problems, strict=True))[:4])
    values, outputs = map(np.concatenate, list(zip(*solutions, strict=True))[:2])
    pairs = np.array(list(combinations(range(classes), 2)) or [(0, 1)])
    first, second = pairs.repeat([len(problem.rows) for problem in problems], axis=0).T
    cells = np.where(labels[rows] == first, second - 1, first), rows
    coefficients[cells], margins[cells] = values, outputs * targets
    is_bounded[cells] = (values == lower) | (values == upper)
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
