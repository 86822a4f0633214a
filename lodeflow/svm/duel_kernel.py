"""Passes over the values of all pairs of classes, which have a line each and a column a point."""

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import lean


@lean
def add_halves(sums: Floats, halves: tuple[Ints, Ints], intercepts: Floats, values: Floats) -> None:
    """`halves` has each pair's two lines of `sums`."""
    for pair in range(len(values)):
        first, second = np.uint64(halves[0][pair]), np.uint64(halves[1][pair])
        intercept = intercepts[pair]
        for point in range(values.shape[1]):
            values[pair, point] = sums[first, point] + sums[second, point] + intercept


@lean
def lower_to_worst(values: Floats, worst: Floats) -> None:
    """Lower each class's line of `worst` to its least value against another class."""
    pair = np.uint64(0)
    for first in range(len(worst)):
        for second in range(first + 1, len(worst)):
            own, other, line = worst[first], worst[second], values[pair]
            for point in range(len(line)):
                own[point] = line[point] if line[point] < own[point] else own[point]
            for point in range(len(line)):
                other[point] = -line[point] if -line[point] < other[point] else other[point]
            pair += np.uint64(1)
