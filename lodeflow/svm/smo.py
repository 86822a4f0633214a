"""The solver: SMO on blocks of the worst violators, checked in double precision.

Each pass descends on a shrinking set of rows, in single precision where that is safe. It then
brings every row's residual up to date in double precision, and only those decide when to stop.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from lodeflow.cluster.arrays import Floats, Ints
from lodeflow.errors import InputError
from lodeflow.svm import smo_kernel
from lodeflow.svm.face_kernel import cross_face
from lodeflow.svm.smo_kernel import Aim, Dual
from lodeflow.svm.tile_kernel import Reals

BLOCK = 512
LARGEST_WHOLE = 1024  # so few rows make one block
BLOCK_SHARE = 0.1  # of its violation, at which a block gives way to the next
STEPS_PER_ROW = 20  # a block that needs more is stiff, and gets Newton steps
NEWTON_TURNS = 20
FEWEST_FOR_SINGLE = 200
LARGEST_SINGLE_ERROR = 0.01  # in one term of a residual, relative to the targets
SINGLE_PASSES = 12
SINGLE_MARGIN = 0.97  # of the tolerance, so that the check in double precision seldom fails
DOUBLE_ROUNDING = 2.0**-52
# Of sum|b| times the largest kernel value. That is (diameter of the data / margin width)².
LARGEST_HARD_WEIGHT = 1e12


class Gram(Protocol):
    """The kernel values among the training rows."""

    @property
    def cost(self) -> float: ...
    @property
    def largest(self) -> float: ...
    @property
    def single_error(self) -> float: ...
    def block(self, rows: Ints, single: bool) -> Reals: ...
    def sums(self, picked: Ints, weights: Floats, wanted: Ints, single: bool) -> Floats: ...


class Problem(NamedTuple):
    """The dual that `smo_kernel` describes, on some rows of a `Gram`."""

    rows: Ints
    targets: Floats
    lower: Floats
    upper: Floats
    epsilon: float = 0.0


class Settings(NamedTuple):
    tolerance: float
    shrinking: bool
    most_steps: int


class Solution(NamedTuple):
    coefficients: Floats
    outputs: Floats  # the decision value of each row
    intercept: float
    square_norm: float
    objective: float
    duality_gap: float
    violation: float
    steps: int


class Solver:
    """`pulse` hears each round how much is done, from 0 to 1, and may raise to stop the work."""

    def __init__(
        self, gram: Gram, problem: Problem, settings: Settings, pulse: Callable[[float], None]
    ) -> None:
        self._gram, self._rows, self._settings, self._pulse = gram, problem.rows, settings, pulse
        _, targets, lower, upper, epsilon = problem
        self._dual = Dual(targets, lower, upper, epsilon, np.zeros(len(targets)), targets.copy())
        self._everyone = np.arange(len(targets))
        self._steps, self._is_stiff, self._is_hard = 0, False, False
        self._survey(self._everyone)
        self._spread = self._violation
        dearest = max(float(upper.max()), -float(lower.min()))
        self._is_hard = dearest == math.inf
        self._may_drown = (
            DOUBLE_ROUNDING * gram.largest * dearest * len(targets) > 1e-3 * settings.tolerance
        )
        self._single = (
            len(targets) >= FEWEST_FOR_SINGLE
            and gram.single_error * dearest < LARGEST_SINGLE_ERROR * self._spread
            and all(1e-9 < size < 1e9 for size in (gram.largest, self._spread, dearest))
        )
        self._tolerance = max(settings.tolerance, 8 * DOUBLE_ROUNDING * np.abs(targets).max())
        self._floor = self._tolerance

    def solve(self) -> Solution:
        dual, passes = self._dual, 0
        while self._is_unfinished(self._tolerance):
            coefficients, residuals = dual.coefficients.copy(), dual.residuals.copy()
            steps = self._steps
            current = self._descend()
            if self._single or len(current) < len(self._everyone):
                stale = self._everyone if self._single else np.delete(self._everyone, current)
                fall = self._fall(self._everyone, dual.coefficients - coefficients, stale, False)
                dual.residuals[stale] = residuals[stale] - fall
            self._survey(self._everyone)
            if self._steps == steps and not self._single:
                break
            passes += 1
            self._single &= passes < SINGLE_PASSES and self._steps > steps
        intercept, *figures = smo_kernel.assess(dual, (self._best_gain + self._least_loss) / 2)
        outputs = dual.targets - dual.residuals + intercept
        square, objective, gap = figures
        violation = max(self._violation, 0)
        return Solution(
            dual.coefficients, outputs, intercept, square, objective, gap, violation, self._steps
        )

    def _descend(self) -> Ints:
        """Improve blocks until the active rows look optimal, and return those rows."""
        active, block, first_violation = self._everyone, self._everyone[:0], self._violation
        # Single precision resolves only so much of a violation before it needs the check.
        floor = 1e-5 * first_violation if self._single else 0
        margin = SINGLE_MARGIN if self._single else 1
        while self._is_unfinished(goal := max(margin * self._tolerance, floor)):
            self._pulse(math.log(self._spread / self._violation, self._spread / goal))
            if self._settings.shrinking and self._steps:
                active = self._shrink(active)
            block = active if len(active) <= LARGEST_WHOLE else self._choose(active, block)
            steps = self._steps
            self._improve(block, active, goal)
            self._survey(active)
            if self._steps == steps:
                break
        return active

    def _is_unfinished(self, goal: float) -> bool:
        return self._violation >= goal and self._steps < self._settings.most_steps

    def _survey(self, rows: Ints) -> None:
        self._gains, self._losses = np.empty(len(rows)), np.empty(len(rows))
        extremes = smo_kernel.slopes(self._dual, rows, self._gains, self._losses)
        self._best_gain, self._least_loss = extremes
        self._violation = self._best_gain - self._least_loss

    def _shrink(self, active: Ints) -> Ints:
        """Set aside the rows at a bound that form no violating pair."""
        stays = (self._gains >= self._least_loss) | (self._losses <= self._best_gain)
        if np.count_nonzero(stays) == len(active):
            return active
        self._gains, self._losses = self._gains[stays], self._losses[stays]
        return active.compress(stays)

    def _choose(self, active: Ints, previous: Ints) -> Ints:
        """The last block's free rows, which would otherwise zigzag, and the worst violators."""
        dual = self._dual
        values = dual.coefficients[previous]
        is_free = (dual.lower[previous] < values) & (values < dual.upper[previous]) & (values != 0)
        kept = previous[is_free][: BLOCK // 2]
        places = np.searchsorted(active, kept)
        self._gains[places], self._losses[places] = -np.inf, np.inf
        half = (BLOCK - len(kept)) // 2
        rising = np.argpartition(-self._gains, half)[:half]
        falling = np.argpartition(self._losses, half)[:half]
        fresh = np.setdiff1d(np.concatenate([rising, falling]), places)
        return np.concatenate([active[fresh], kept])

    def _improve(self, block: Ints, active: Ints, goal: float) -> None:
        """Optimise the block, and update the active rows' residuals."""
        dual, is_whole = self._dual, block is active
        before, drops = dual.coefficients[block], np.zeros(len(block))
        matrix = self._gram.block(self._rows[block], self._single and not self._is_stiff)
        goal = goal if is_whole else max(goal, BLOCK_SHARE * self._violation)
        for _ in range(NEWTON_TURNS):
            left = self._settings.most_steps - self._steps
            aim = Aim(max(goal, self._tolerance / 2), STEPS_PER_ROW * len(block), left)
            steps, is_done = smo_kernel.optimise(dual, block, matrix, aim, drops)
            self._steps += steps
            if is_done or steps == left:
                break
            self._is_stiff = True
            if matrix.dtype == np.float32:
                break
            cross_face(dual, block, matrix, drops)
            self._watch_rounding()
        self._watch_rounding()
        if not is_whole:
            drops = self._fall(block, dual.coefficients[block] - before, active, self._single)
        dual.residuals[active] -= drops

    def _fall(self, moved: Ints, moves: Floats, rows: Ints, single: bool) -> Floats:
        """How far the residuals of `rows` fall when the coefficients of `moved` change."""
        changed = moves.nonzero()[0]
        return self._gram.sums(self._rows[moved[changed]], moves[changed], self._rows[rows], single)

    def _watch_rounding(self) -> None:
        """Huge coefficients drown the residuals in rounding, and then there is no going on."""
        if not self._may_drown:
            return
        sizes = np.abs(self._dual.coefficients) * self._gram.largest
        if self._is_hard and not sizes.sum() < LARGEST_HARD_WEIGHT * self._spread / 2:
            raise InputError(
                "A hard margin (C=inf) has no solution: with this kernel the data is not "
                "separable, "
                "or only by a millionth of its extent. Give C a finite value."
            )
        self._tolerance = max(self._floor, DOUBLE_ROUNDING * math.sqrt(np.square(sizes).sum()))
