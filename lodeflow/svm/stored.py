"""Blocks and weighted sums of kernel values that are in memory already."""

from typing import Any

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import lean
from lodeflow.svm.space import padded
from lodeflow.svm.tile_kernel import Reals


def block(matrix: Reals, lines: Ints, columns: Ints, dtype: Any) -> Reals:
    result = np.zeros((len(lines), padded(len(columns))), dtype)
    _gather(matrix, lines, columns, result)
    return result


def sums(matrix: Reals, lines: Ints, weights: Floats) -> Floats:
    result = np.zeros(matrix.shape[1])
    _add_lines(matrix, lines, weights, result)
    return result


@lean
def _gather(matrix: Reals, lines: Ints, columns: Ints, result: Reals) -> None:
    for row in range(len(lines)):
        line = matrix[lines[row]]
        for place in range(len(columns)):
            result[row, place] = line[np.uint64(columns[place])]


@lean
def _add_lines(matrix: Reals, lines: Ints, weights: Floats, result: Floats) -> None:
    for row in range(len(lines)):
        line, weight = matrix[lines[row]], weights[row]
        for place in range(len(result)):
            result[place] += weight * line[place]
