"""The solver: SMO on blocks of violators, checked in double precision.

Each pass descends on a shrinking set of rows, in single precision where that is safe. It then
catches up on the rows that it set aside, and recomputes the residuals that decide when to stop.
"""

import math
from collections.abc import Callable

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.errors import InputError
from lodeflow.svm import smo_kernel
from lodeflow.svm.face_kernel import cross_face
from lodeflow.svm.problem import BLOCK, LARGEST_LAZY, Gram, Problem, Settings, Solution
from lodeflow.svm.smo_kernel import Aim, Dual
from lodeflow.svm.survey import Survey
from lodeflow.svm.view import View

ROWS_PER_BLOCK_ROW = 12
MILD_SHARE = 0.75
LARGEST_WHOLE = 768  # so few rows make one block
FEWEST_LAZY = 200
LAZY_STEPS_PER_ROW = 8
# Of the violation, at which a block gives way to the next. A lazy one has more rows to move.
BLOCK_SHARE, LAZY_SHARE = 0.1, 0.3
SHRINK_SHARE = 0.875  # rows are set aside when no more than this share would stay

# A block or a problem that needs more steps is stiff, and from then on gets Newton steps.
STIFF_STEPS_PER_ROW = 20
NEWTON_TURNS = 20
LARGEST_FACE = 3072

FEWEST_FOR_SINGLE = 500
LARGEST_SINGLE_ERROR = 0.01  # in one term of a residual, relative to the targets
SINGLE_RESOLUTION = 1e-5  # of a pass's first violation
SINGLE_PASSES = 12
AUDIT_MARGIN = 0.05
PROBES = 32
DRIFT_SAFETY = 16

DOUBLE_ROUNDING = 2.0**-52
# Of sum|b| times the largest kernel value. That is (diameter of the data / margin width)².
LARGEST_HARD_WEIGHT = 1e12


class InseparableError(InputError):
    """A hard margin has no solution."""


class Solver:
    """`pulse` hears each round how much is done, from 0 to 1, and may raise to stop the work."""

    def __init__(
        self, gram: Gram, problem: Problem, settings: Settings, pulse: Callable[[float], None]
    ) -> None:
        rows, targets, lower, upper, epsilon = problem
        self._gram, self._settings, self._pulse = gram, settings, pulse
        self._view = View(gram, rows, settings.cache_bytes)
        self._dual = Dual(targets, lower, upper, epsilon, np.zeros(len(rows)), targets.copy())
        self._everyone = np.arange(len(rows))
        self._first = Survey(self._dual, self._everyone)
        self._steps, self._drift, self._is_stiff = 0, 0.0, False
        self._dearest, spread = max(float(upper.max()), -float(lower.min())), self._first.violation
        self._single = (
            len(rows) >= FEWEST_FOR_SINGLE
            and gram.single_error * self._dearest < LARGEST_SINGLE_ERROR * spread
            and all(1e-9 < size < 1e9 for size in (gram.largest, spread, self._dearest))
        )
        self._floor = max(
            settings.tolerance, 8 * DOUBLE_ROUNDING * (abs(self._first.middle) + abs(spread))
        )
        self._tolerance = self._floor

    def solve(self) -> Solution:
        dual, survey, passes = self._dual, self._first, 0
        while self._is_unfinished(survey, self._tolerance):
            steps, passes = self._steps, passes + 1
            survey, set_aside = self._descend(survey)
            for rows, coefficients in set_aside:
                moves = dual.coefficients - coefficients
                dual.residuals[rows] -= self._view.fall(self._everyone, moves, rows, self._single)
            self._view.forget()
            is_exact = not (self._single or set_aside)
            if self._single and passes < SINGLE_PASSES and self._steps > steps:
                self._audit()
            elif self._single:
                self._single = False
                self._recompute(self._everyone)
            elif self._steps == steps:
                break
            survey = survey if is_exact else Survey(dual, self._everyone)
        intercept, square, objective, gap = smo_kernel.assess(dual, survey.middle)
        outputs, violation = dual.targets - dual.residuals + intercept, max(survey.violation, 0)
        return Solution(
            dual.coefficients, outputs, intercept, square, objective, gap, violation, self._steps
        )

    def _descend(self, survey: Survey) -> tuple[Survey, list[tuple[Ints, Floats]]]:
        """Improve blocks until the active rows look optimal.

        Return their survey, and each lot of rows set aside with the coefficients that it last saw.
        """
        block, set_aside, largest_lazy = self._everyone[:0], [], self._gram.largest_lazy
        floor = SINGLE_RESOLUTION * survey.violation if self._single else 0
        # Going a little further is cheaper than failing the audit, if it has failed or is large.
        margin = AUDIT_MARGIN * self._tolerance if len(survey.rows) > LARGEST_LAZY else 0
        margin = min(max(margin, 2 * self._drift), self._tolerance / 2)
        while self._is_unfinished(survey, goal := max(self._tolerance - margin, floor)):
            self._report(survey)
            if self._settings.shrinking and self._steps:
                stays = survey.violators()
                if np.count_nonzero(stays) <= SHRINK_SHARE * len(stays):
                    set_aside.append((survey.rows[~stays], self._dual.coefficients.copy()))
                    survey = Survey(self._dual, survey.rows[stays])
            active, steps = survey.rows, self._steps
            self._is_stiff |= steps > 2 * STIFF_STEPS_PER_ROW * len(self._everyone)
            if self._is_lazy and FEWEST_LAZY <= len(active) <= largest_lazy:
                self._improve(block := active, survey, goal, lazily=True)
                largest_lazy = int(SHRINK_SHARE * len(active))  # the same again would waste lines
            elif len(active) <= LARGEST_WHOLE:
                self._improve(block := active, survey, goal, lazily=False)
            else:
                self._view.focus(active, self._single)
                block = self._choose(survey, block)
                lazily = self._is_lazy and len(block) > BLOCK
                share = LAZY_SHARE if lazily else BLOCK_SHARE
                self._improve(block, survey, max(goal, share * survey.violation), lazily)
            survey = Survey(self._dual, active)
            if self._steps == steps:
                break
        return survey, set_aside

    @property
    def _is_lazy(self) -> bool:
        return (
            self._gram.largest_lazy > 0 and not self._is_stiff
        )  # Newton steps need the whole block

    def _is_unfinished(self, survey: Survey, goal: float) -> bool:
        return survey.violation >= goal and self._steps < self._settings.most_steps

    def _report(self, survey: Survey) -> None:
        """Rounds get cheaper as rows are set aside, and the violation falls only near the end."""
        spread = self._first.violation
        closed = math.log(max(spread / survey.violation, 1), 2 + spread / self._tolerance)
        moved = self._steps / (self._steps + len(self._everyone) / 2)
        self._pulse(max(closed, moved))

    def _choose(self, survey: Survey, previous: Ints) -> Ints:
        """Violators, and the last block's free rows, which would otherwise zigzag."""
        size, mild_share = len(survey.rows) // ROWS_PER_BLOCK_ROW, MILD_SHARE
        if self._view.is_cached:  # each new row then costs a whole line
            size, mild_share = min(max(size, BLOCK // 4), BLOCK), 0
        else:
            size = min(max(size, BLOCK), self._gram.largest_lazy) if self._is_lazy else BLOCK
        if self._is_stiff and len(kept := self._dual.free(survey.rows)) <= LARGEST_FACE:
            size = len(kept) + BLOCK // 2
        else:
            kept = self._dual.free(previous)[: size // 2]
        return np.concatenate([survey.choose(size - len(kept), mild_share, kept), kept])

    def _improve(self, block: Ints, survey: Survey, goal: float, lazily: bool) -> None:
        """Optimise the block, and update the residuals of the survey's rows."""
        dual, before, drops = self._dual, self._dual.coefficients[block], np.zeros(len(block))
        lines = self._view.lines(block, self._single and not self._is_stiff, lazily)
        for _ in range(NEWTON_TURNS):
            left = self._settings.most_steps - self._steps
            left = min(left, LAZY_STEPS_PER_ROW * len(block)) if lazily else left
            patience = len(block) * (1 if self._is_stiff else STIFF_STEPS_PER_ROW)
            aim = Aim(max(goal, self._tolerance / 2), patience, left, survey.middle)
            steps, is_done = smo_kernel.optimise(dual, block, lines, aim, drops)
            self._steps += steps
            if is_done or steps == left:
                break
            self._is_stiff = True
            if lazily or lines.matrix.dtype == np.float32:
                break
            cross_face(dual, block, lines.matrix, drops, lambda: self._report(survey))
            self._watch_rounding()
        self._watch_rounding()
        if block is not survey.rows:
            moves = dual.coefficients[block] - before
            drops = self._view.fall(block, moves, survey.rows, self._single)
        dual.residuals[survey.rows] -= drops

    def _audit(self) -> None:
        """Recompute each residual that single precision's drift could make the worst violator.

        The drift is measured, on the worst violators and on rows spread over the rest.
        """
        dual = self._dual
        probes = Survey(dual, self._everyone).choose(PROBES)
        probes = np.union1d(probes, self._everyone[:: len(self._everyone) // PROBES + 1])
        self._drift = max(self._drift, self._recompute(probes))
        # A far outlier errs more than any probe, but only in the few terms of its neighbours.
        outlying = self._gram.single_error * np.abs(dual.coefficients).max()
        is_near = Survey(dual, self._everyone).within(DRIFT_SAFETY * self._drift + outlying)
        if 4 * self._drift > self._tolerance:  # so much would show in the objective too
            is_near |= dual.coefficients != 0
        is_near[probes] = False
        if len(near := is_near.nonzero()[0]):
            self._drift = max(self._drift, self._recompute(near))

    def _recompute(self, rows: Ints) -> float:
        """Compute residuals anew in double precision, and return the largest correction."""
        dual = self._dual
        exact = dual.targets[rows] - self._view.fall(self._everyone, dual.coefficients, rows, False)
        correction = float(np.abs(exact - dual.residuals[rows]).max())
        dual.residuals[rows] = exact
        return correction

    def _watch_rounding(self) -> None:
        """Huge coefficients drown the residuals in rounding, and then there is no going on."""
        largest = self._gram.largest
        if DOUBLE_ROUNDING * largest * self._dearest * len(self._everyone) < self._floor:
            return
        sizes = np.abs(self._dual.coefficients) * largest
        is_boundless = not sizes.sum() < LARGEST_HARD_WEIGHT * self._first.violation / 2
        if self._dearest == math.inf and is_boundless:
            raise InseparableError(
                "A hard margin (C=inf) has no solution: with this kernel the data is not "
                "separable, or only by a millionth of its extent. Give C a finite value."
            )
        self._tolerance = max(self._floor, DOUBLE_ROUNDING * math.sqrt(np.square(sizes).sum()))
