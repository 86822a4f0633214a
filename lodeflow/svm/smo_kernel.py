"""Sequential minimal optimisation inside one block, and the conditions for an optimum.

Classification and regression are one problem here. With a signed coefficient b for each row:
maximise  targets·b - epsilon·|b| - b·K·b / 2,  where lower <= b <= upper and sum(b) = 0.
Pairs are chosen as LIBSVM chooses them, with ties going to the last row.
"""

from typing import Any, NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import inner, lean
from lodeflow.lanes import (
    if_at_most,
    if_less,
    largest,
    like,
    load_line,
    multiply_add,
    store,
    width_of,
)
from lodeflow.svm.tile_kernel import Lines, Reals, line_of

GAIN, LOSS, DIAGONAL, PLACE = range(4)  # the lines of a block's working array
MOST_CELLS = 400_000_000  # visited in one call, for which Ctrl-C has to wait
SNAP = 1 + 1e-13  # a coefficient this close to its bound has reached it


class Dual(NamedTuple):
    targets: Floats
    lower: Floats
    upper: Floats
    epsilon: float
    coefficients: Floats
    residuals: Floats  # targets - K·b

    def free(self, rows: Ints) -> Ints:
        """Those of the rows whose coefficients are neither zero nor at a bound."""
        values = self.coefficients[rows]
        return rows.compress(
            (self.lower[rows] < values) & (values < self.upper[rows]) & (values != 0)
        )


class Aim(NamedTuple):
    """A block is done when its violation is below `tolerance`."""

    tolerance: float
    patience: int  # steps, beyond those that its free coefficients earn it
    most_steps: int
    intercept: float  # roughly


@inner
def _offsets(dual: Dual, row: int) -> tuple[float, float]:
    """Added to a residual: the gain from raising its coefficient, and the loss from lowering it."""
    value, epsilon = dual.coefficients[np.uint64(row)], dual.epsilon
    lower, upper = dual.lower[np.uint64(row)], dual.upper[np.uint64(row)]
    rise = -np.inf if value >= upper else epsilon if value < 0 else -epsilon
    fall = np.inf if value <= lower else -epsilon if value > 0 else epsilon
    return rise, fall


@lean
def slopes(dual: Dual, rows: Ints, gains: Floats, losses: Floats) -> tuple[float, float]:
    """Fill in the rows' slopes. At the optimum, the best gain is no more than the least loss."""
    best, least = -np.inf, np.inf
    for place in range(len(rows)):
        row = rows[place]
        rise, fall = _offsets(dual, row)
        gains[place], losses[place] = dual.residuals[row] + rise, dual.residuals[row] + fall
        best, least = max(best, gains[place]), min(least, losses[place])
    return best, least


@inner
def _last_place(values: Any, places: Any, value: float) -> int:
    return int(largest(if_less(values, value, -1, places)))


@inner
def _steepest(
    work: Reals, matrix: Reals, up_line: int, down_line: int, step: float
) -> tuple[int, float, float]:
    """Apply a step along two lines, and find the place of the best gain, it and the least loss."""
    size = matrix.shape[1]
    where = places = load_line(work, PLACE * size)
    best, least = like(places, -np.inf), like(places, np.inf)
    for at in range(0, size, width_of(places)):
        change = load_line(matrix, down_line * size + at) - load_line(matrix, up_line * size + at)
        gains = multiply_add(change, step, load_line(work, GAIN * size + at))
        losses = multiply_add(change, step, load_line(work, LOSS * size + at))
        store(work, GAIN * size + at, gains)
        store(work, LOSS * size + at, losses)
        where, places = if_at_most(best, gains, places, where), places + width_of(places)
        best, least = if_less(best, gains, gains, best), if_less(losses, least, losses, least)
    top = largest(best)
    return _last_place(best, where, top), top, -largest(0 - least)


@inner
def _partner(work: Reals, matrix: Reals, line: int, raised: int, flattest: float) -> int:
    """The place to lower that improves the objective most, by its second-order change."""
    size, gain, own = matrix.shape[1], work[GAIN, raised], work[DIAGONAL, raised]
    where = places = load_line(work, PLACE * size)
    best = like(places, 0)
    for at in range(0, size, width_of(places)):
        slope = gain - load_line(work, LOSS * size + at)
        diagonals = load_line(work, DIAGONAL * size + at) + own
        curvature = multiply_add(load_line(matrix, line * size + at), -2, diagonals)
        curvature = if_less(flattest, curvature, curvature, flattest)
        merit = slope * if_less(1e-20, slope, slope, 1e-20) / curvature
        where, places = if_at_most(best, merit, places, where), places + width_of(places)
        best = if_less(best, merit, merit, best)
    return _last_place(best, where, largest(best))


@inner
def _residual(work: Reals, place: int, offsets: tuple[float, float]) -> float:
    """One of a row's two slopes is always finite."""
    rise, fall = offsets
    return float(work[GAIN, place] - rise if rise > -np.inf else work[LOSS, place] - fall)


@lean
def optimise(dual: Dual, block: Ints, lines: Lines, aim: Aim, drops: Floats) -> tuple[int, bool]:
    """Move pairs of the block's coefficients. Return the steps, and whether the aim was met.

    `drops` is how far the block's residuals have fallen below those of `dual`, before and after.
    """
    matrix, work, values = lines.matrix, lines.work, dual.coefficients
    rounding, tiny = (1e-7, 1e-28) if matrix.itemsize == 4 else (1e-16, 1e-64)
    # Slopes are kept relative to the intercept, which saves the digits that they share.
    origin, free = aim.intercept, 0
    for place in range(matrix.shape[1]):
        work[GAIN, place], work[LOSS, place] = -np.inf, np.inf
        work[DIAGONAL, place], work[PLACE, place] = 0, place
        if place < len(block):
            rise, fall = _offsets(dual, block[place])
            residual = dual.residuals[block[place]] - drops[place] - origin
            work[GAIN, place], work[LOSS, place] = residual + rise, residual + fall
            work[DIAGONAL, place] = lines.diagonal[place]
            free += rise == fall
    steps, step = 0, 0.0
    up_line = down_line = line_of(lines, len(block) - 1)  # any line serves for a step of nothing
    while True:
        raised, gain, loss = _steepest(work, matrix, up_line, down_line, step)
        is_done = not gain - loss >= aim.tolerance
        # A Newton step costs about as much as the square of the free rows allows here.
        patience = min(aim.patience + free * free // 16, MOST_CELLS // len(block))
        if is_done or steps >= min(aim.most_steps, patience):
            break
        flattest = rounding * abs(work[DIAGONAL, raised]) + tiny
        up_line = line_of(lines, raised)
        lowered = _partner(work, matrix, up_line, raised, flattest)
        if not work[LOSS, lowered] < gain:  # its merit overflowed
            break
        down_line, up, down = line_of(lines, lowered), block[raised], block[lowered]
        curvature = work[DIAGONAL, raised] + work[DIAGONAL, lowered] - 2 * matrix[up_line, lowered]
        # The objective has a kink at zero, so a step ends there too.
        ceiling = 0.0 if values[up] < 0 else dual.upper[up]
        floor = 0.0 if values[down] > 0 else dual.lower[down]
        step = (gain - work[LOSS, lowered]) / max(curvature, flattest)
        step = min(step, min(ceiling - values[up], values[down] - floor))
        for place, move, limit in ((raised, step, ceiling), (lowered, -step, floor)):
            row = block[place]
            before = _offsets(dual, row)
            values[row] = limit if step * SNAP >= abs(limit - values[row]) else values[row] + move
            (rise, fall), residual = _offsets(dual, row), _residual(work, place, before)
            work[GAIN, place], work[LOSS, place] = residual + rise, residual + fall
            free += (rise == fall) - (before[0] == before[1])
        steps += 1
    for place in range(len(block)):
        residual = _residual(work, place, _offsets(dual, block[place]))
        drops[place] = dual.residuals[block[place]] - origin - residual
    return steps, is_done


@lean
def assess(dual: Dual, midpoint: float) -> tuple[float, float, float, float]:
    """The intercept, the squared norm of the weights, the dual objective and the duality gap."""
    total, free = 0.0, 0
    for row in range(len(dual.targets)):
        rise, fall = _offsets(dual, row)
        if rise == fall:
            total, free = total + dual.residuals[row] + rise, free + 1
    intercept = total / free if free else midpoint
    square = reward = penalty = hard_miss = 0.0
    for row in range(len(dual.targets)):
        value, miss = dual.coefficients[row], dual.residuals[row] - intercept
        square += value * (dual.targets[row] - dual.residuals[row])
        reward += value * dual.targets[row] - dual.epsilon * abs(value)
        cost, excess = dual.upper[row] if miss > 0 else -dual.lower[row], abs(miss) - dual.epsilon
        if excess > 0 and cost < np.inf:
            penalty += cost * excess
        elif excess > 0:
            hard_miss = max(hard_miss, excess)
    # A hard margin has no penalty: its weights must grow until no point misses.
    margin = max(1 - hard_miss, 0.0)
    primal = square / 2 / (margin * margin) + penalty
    return intercept, square, reward - square / 2, primal - (reward - square / 2)
