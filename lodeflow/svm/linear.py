"""The linear kernel, whose weighted sums collapse to one vector of weights."""

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import lean, summing
from lodeflow.svm.points import Points
from lodeflow.svm.problem import BLOCK
from lodeflow.svm.space import Kernel, Space
from lodeflow.svm.tile_kernel import Rows


class LinearSpace(Space):
    def __init__(self, kernel: Kernel, points: Points) -> None:
        super().__init__(kernel, points)
        # Sums cost next to nothing, so neither large blocks nor a cache would pay.
        self.largest_lazy, self.is_dear = min(self.largest_lazy, BLOCK), False

    def sums(self, picked: Ints, weights: Floats, wanted: Ints, single: bool) -> Floats:
        normal, sums = np.zeros(self.width), np.empty(len(wanted))
        _add_rows(self.sources.double, picked, weights, normal)
        _project(self.sources.double, wanted, normal, sums)
        return sums


@lean
def _add_rows(rows: Rows, picked: Ints, weights: Floats, normal: Floats) -> None:
    for place, row in enumerate(picked):
        weight = weights[place]
        if len(rows.starts):
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                normal[rows.columns[entry]] += weight * rows.values[0, entry]
        else:
            for column in range(rows.width):
                normal[column] += weight * rows.values[row, column]


@summing
def _project(rows: Rows, wanted: Ints, normal: Floats, sums: Floats) -> None:
    for place, row in enumerate(wanted):
        total = 0.0
        if len(rows.starts):
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                total += normal[rows.columns[entry]] * rows.values[0, entry]
        else:
            for column in range(rows.width):
                total += normal[column] * rows.values[row, column]
        sums[place] = total
