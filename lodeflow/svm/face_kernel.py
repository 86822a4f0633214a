"""Newton steps on all the free coefficients of a block at once.

Pairs alone creep along a flat valley, in a number of steps that grows with C and with the square of
the features' scale. These steps cross it.
"""

from collections.abc import Callable

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import outlined, summing
from lodeflow.svm.smo_kernel import Dual

ROWS_AT_ONCE = 16  # factored or left behind in one call, for which Ctrl-C has to wait
RIDGE = 2e-15  # of the largest value, for each free coefficient


@outlined
def _add(target: Floats, factor: float, source: Floats) -> None:
    for place in range(len(target)):
        target[place] += factor * source[place]


@outlined
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for place in range(len(left)):
        total += left[place] * right[place]
    return total


@outlined
def _sum(values: Floats) -> float:
    total = 0.0
    for place in range(len(values)):
        total += values[place]
    return total


@summing
def _factor(upper: Floats, first: int, stop: int) -> bool:
    """The next rows of Cholesky's factor, in place. There is none if the kernel is indefinite."""
    for above in range(first):
        for row in range(first, stop):
            _add(upper[row, row:], -upper[above, row], upper[above, row:])
    for row in range(first, stop):
        for above in range(first, row):
            _add(upper[row, row:], -upper[above, row], upper[above, row:])
        if not upper[row, row] > 0:
            return False
        scale = 1 / np.sqrt(upper[row, row])
        for column in range(row, len(upper)):
            upper[row, column] *= scale
    return True


@outlined
def _solve(upper: Floats, vector: Floats) -> None:
    """In place. A removed row has a zero on the diagonal, and gets a zero."""
    for row in range(len(upper)):
        if upper[row, row]:
            vector[row] /= upper[row, row]
            _add(vector[row + 1 :], -vector[row], upper[row, row + 1 :])
    for row in range(len(upper) - 1, -1, -1):
        if upper[row, row]:
            rest = _dot(upper[row, row + 1 :], vector[row + 1 :])
            vector[row] = (vector[row] - rest) / upper[row, row]
        else:
            vector[row] = 0


@outlined
def _remove(upper: Floats, gone: int) -> None:
    """Take a row and column out of the factored matrix, by rotating it into those below."""
    for row in range(gone + 1, len(upper)):
        if upper[row, row]:
            kept, spent = upper[row, row:], upper[gone, row:]
            length = np.sqrt(kept[0] * kept[0] + spent[0] * spent[0])
            cosine, sine = kept[0] / length, spent[0] / length
            for place in range(len(kept)):
                one, other = kept[place], spent[place]
                kept[place], spent[place] = cosine * one + sine * other, cosine * other - sine * one
    upper[gone, gone] = 0


@summing
def _walk(
    face: Floats, upper: Floats, slopes: Floats, values: Floats, limits: Floats, room: Floats
) -> bool:
    """Step towards the face's optimum, and leave behind each coefficient that meets a limit.

    Return whether there is further to go.
    """
    count, living = len(values), 0
    for place in range(count):
        living += upper[place, place] != 0
    direction, level, bend = room[0], room[1], room[2]
    for alive in range(living, max(living - ROWS_AT_ONCE, 1), -1):
        for place in range(count):
            direction[place], level[place], bend[place] = slopes[place], 1, 0
        _solve(upper, direction)
        _solve(upper, level)
        _add(direction, -_sum(direction) / _sum(level), level)
        excess, step, blocker = _sum(direction) / alive, np.inf, 0
        for place in range(count):
            if upper[place, place]:
                direction[place] -= excess
                _add(bend, direction[place], face[place])
                reach = (limits[int(direction[place] > 0), place] - values[place]) / direction[
                    place
                ]
                if direction[place] and reach < step:
                    step, blocker = reach, place
        slope, curvature = _dot(slopes, direction), _dot(bend, direction)
        if not slope > 0:
            return False
        best = slope / curvature if curvature > slope else 1.0
        _add(values, min(step, best), direction)
        _add(slopes, -min(step, best), bend)
        if best < step:
            return False
        values[blocker] = limits[int(direction[blocker] > 0), blocker]
        _remove(upper, blocker)
    return living - ROWS_AT_ONCE > 1


def cross_face(
    dual: Dual, block: Ints, matrix: Floats, drops: Floats, pulse: Callable[[], None]
) -> None:
    """Improve the block's free coefficients, and add the fall of its residuals to `drops`."""
    start, lower, upper = dual.coefficients[block], dual.lower[block], dual.upper[block]
    free = np.flatnonzero((lower < start) & (start < upper) & (start != 0))
    if len(free) < 3:
        return
    start, face = start[free], matrix[np.ix_(free, free)]
    limits = np.array([np.where(start > 0, 0, lower[free]), np.where(start > 0, upper[free], 0)])
    slopes = dual.residuals[block[free]] - drops[free] - dual.epsilon * np.sign(start)
    # A constant changes no direction whose sum is zero, and makes the others dear.
    scale = face.diagonal().max()
    factor = face + scale
    factor[np.diag_indices_from(factor)] += RIDGE * len(free) * scale
    for first in range(0, len(free), ROWS_AT_ONCE):
        pulse()
        if not _factor(factor, first, min(first + ROWS_AT_ONCE, len(free))):
            return
    values, slopes = start.copy(), slopes - slopes.mean()
    while _walk(face, factor, slopes, values, limits, np.empty((3, len(free)))):
        pulse()
    dual.coefficients[block[free]] = values = values.clip(*limits)
    drops += np.einsum("i,ij", values - start, matrix[free, : len(block)])
