"""Sequential minimal optimisation inside one block, and the conditions for an optimum.

Classification and regression are one problem here. With a signed coefficient b for each row:
maximise  targets·b - epsilon·|b| - b·K·b / 2,  where lower <= b <= upper and sum(b) = 0.
"""

from typing import NamedTuple

import numpy as np

from lodeflow.cluster.arrays import Floats, Ints
from lodeflow.cluster.lanes import (
    allocating,
    at_most,
    first_lane,
    if_less,
    inner,
    lane_of,
    largest,
    like,
    load_line,
    multiply_add,
    store,
    width_of,
)
from lodeflow.svm.tile_kernel import Reals

SNAP = 1 + 1e-13  # a coefficient this close to its bound has reached it


class Dual(NamedTuple):
    targets: Floats
    lower: Floats
    upper: Floats
    epsilon: float
    coefficients: Floats
    residuals: Floats  # targets - K·b


class Aim(NamedTuple):
    """A block is done when its violation is below `tolerance`."""

    tolerance: float
    patience: int  # steps, beyond those that its free coefficients earn it
    most_steps: int


@inner
def _offsets(value: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """Added to a residual: the gain from raising its coefficient, and the loss from lowering it."""
    rise = -np.inf if value >= upper else epsilon if value < 0 else -epsilon
    fall = np.inf if value <= lower else -epsilon if value > 0 else epsilon
    return rise, fall


@allocating
def slopes(dual: Dual, rows: Ints, gains: Floats, losses: Floats) -> tuple[float, float]:
    """Fill in the rows' slopes. At the optimum, the best gain is no more than the least loss."""
    best, least = -np.inf, np.inf
    for place in range(len(rows)):
        row = np.uint64(rows[place])
        rise, fall = _offsets(
            dual.coefficients[row], dual.lower[row], dual.upper[row], dual.epsilon
        )
        gains[place], losses[place] = dual.residuals[row] + rise, dual.residuals[row] + fall
        best, least = max(best, gains[place]), min(least, losses[place])
    return best, least


@inner
def _steepest(
    work: Reals, matrix: Reals, raised: int, lowered: int, step: float
) -> tuple[int, float, float]:
    """Apply a step to the residuals, and find the best gain, its place and the least loss."""
    size, places = matrix.shape[1], load_line(work, 4 * matrix.shape[1])
    best, least, where = like(places, -np.inf), like(places, np.inf), places
    for at in range(0, size, width_of(places)):
        change = load_line(matrix, lowered * size + at) - load_line(matrix, raised * size + at)
        residuals = multiply_add(change, step, load_line(work, at))
        store(work, at, residuals)
        gains = residuals + load_line(work, size + at)
        losses = residuals + load_line(work, 2 * size + at)
        where = if_less(best, gains, load_line(work, 4 * size + at), where)
        best, least = if_less(best, gains, gains, best), if_less(losses, least, losses, least)
    top = largest(best)
    return int(lane_of(where, first_lane(at_most(top, best)))), top, -largest(0 - least)


@inner
def _partner(work: Reals, matrix: Reals, raised: int, gain: float, flattest: float) -> int:
    """The place to lower that improves the objective most, by its second-order change."""
    size, where = matrix.shape[1], load_line(work, 4 * matrix.shape[1])
    best, own = like(where, -1), matrix[raised, raised]
    for at in range(0, size, width_of(where)):
        slope = gain - (load_line(work, at) + load_line(work, 2 * size + at))
        halved = load_line(work, 3 * size + at) + own
        curvature = multiply_add(load_line(matrix, raised * size + at), -2, halved)
        merit = (
            slope * if_less(0, slope, slope, 1) / if_less(flattest, curvature, curvature, flattest)
        )
        where = if_less(best, merit, load_line(work, 4 * size + at), where)
        best = if_less(best, merit, merit, best)
    return int(lane_of(where, first_lane(at_most(largest(best), best))))


@allocating
def optimise(dual: Dual, block: Ints, matrix: Reals, aim: Aim, drops: Floats) -> tuple[int, bool]:
    """Move pairs of the block's coefficients. Return the steps, and whether the aim was met.

    `drops` is how far the block's residuals have fallen below those of `dual`, before and after.
    """
    size, values, epsilon = matrix.shape[1], dual.coefficients, dual.epsilon
    rounding = 1e-7 if matrix.itemsize == 4 else 1e-16
    # Residuals, rise and fall offsets, the diagonal and each place's number.
    work = np.empty((5, size), matrix.dtype)
    # Residuals are kept relative to one of them, which saves the digits that they share.
    origin, free = dual.residuals[block[0]] - drops[0], 0
    for place in range(size):
        work[0, place], work[1, place], work[2, place] = 0, -np.inf, np.inf
        work[3, place], work[4, place] = 0, place
        if place < len(block):
            row = block[place]
            rise, fall = _offsets(values[row], dual.lower[row], dual.upper[row], epsilon)
            work[0, place] = dual.residuals[row] - drops[place] - origin
            work[1, place], work[2, place], work[3, place] = rise, fall, matrix[place, place]
            free += rise == fall
    steps, raised, lowered, step = 0, 0, 0, 0.0
    while True:
        raised, gain, loss = _steepest(work, matrix, raised, lowered, step)
        is_done = not gain - loss >= aim.tolerance
        if is_done or steps >= min(aim.most_steps, aim.patience + free * free // 4):
            break
        flattest = rounding * abs(work[3, raised]) + rounding**4
        lowered = _partner(work, matrix, raised, gain, flattest)
        up, down = block[raised], block[lowered]
        # The objective has a kink at zero, so a step ends there too.
        ceiling = 0.0 if values[up] < 0 else dual.upper[up]
        floor = 0.0 if values[down] > 0 else dual.lower[down]
        curvature = max(work[3, raised] + work[3, lowered] - 2 * matrix[raised, lowered], flattest)
        step = (gain - (work[0, lowered] + work[2, lowered])) / curvature
        step = min(step, min(ceiling - values[up], values[down] - floor))
        values[up] = ceiling if step * SNAP >= ceiling - values[up] else values[up] + step
        values[down] = floor if step * SNAP >= values[down] - floor else values[down] - step
        for place in (raised, lowered):
            row = block[place]
            rise, fall = _offsets(values[row], dual.lower[row], dual.upper[row], epsilon)
            free += (rise == fall) - (work[1, place] == work[2, place])
            work[1, place], work[2, place] = rise, fall
        steps += 1
    for place in range(len(block)):
        drops[place] = dual.residuals[block[place]] - origin - work[0, place]
    return steps, is_done


@allocating
def assess(dual: Dual, midpoint: float) -> tuple[float, float, float, float]:
    """The intercept, the squared norm of the weights, the dual objective and the duality gap."""
    total, free = 0.0, 0
    for row in range(len(dual.targets)):
        rise, fall = _offsets(
            dual.coefficients[row], dual.lower[row], dual.upper[row], dual.epsilon
        )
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
    primal = square / 2 / max(1 - hard_miss, 0.0) ** 2 + penalty
    return intercept, square, reward - square / 2, primal - (reward - square / 2)
