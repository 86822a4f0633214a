"""The linear kernel, whose weighted sums collapse to one vector of weights."""

import numpy as np
from numba import njit

from lodeflow.cluster.arrays import Floats, Ints
from lodeflow.svm.space import Space
from lodeflow.svm.tile_kernel import Rows


class LinearSpace(Space):
    def normal(self, picked: Ints, weights: Floats) -> Floats:
        """The weighted sum of some sources. Their centre drops out, as the weights sum to zero."""
        normal = np.zeros(self.width)
        _add_rows(self.sources.double, picked, weights, normal)
        return normal

    def sums(self, picked: Ints, weights: Floats, wanted: Ints, single: bool) -> Floats:
        sums = np.empty(len(wanted))
        _project(self.sources.double, wanted, self.normal(picked, weights), sums)
        return sums


@njit(nogil=True, cache=True)
def _add_rows(rows: Rows, picked: Ints, weights: Floats, normal: Floats) -> None:
    for place, row in enumerate(picked):
        weight = weights[place]
        if len(rows.starts):
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                normal[rows.columns[entry]] += weight * rows.values[entry]
        else:
            for column in range(rows.width):
                normal[column] += weight * rows.values[np.uint64(row * rows.width + column)]


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"})
def _project(rows: Rows, wanted: Ints, normal: Floats, sums: Floats) -> None:
    for place, row in enumerate(wanted):
        total = 0.0
        if len(rows.starts):
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                total += normal[rows.columns[entry]] * rows.values[entry]
        else:
            for column in range(rows.width):
                total += normal[column] * rows.values[np.uint64(row * rows.width + column)]
        sums[place] = total
