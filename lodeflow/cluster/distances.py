"""Many distances at once, as a product of matrices: |x - y|² = |x|² + |y|² - 2x·y."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from lodeflow import progress, threads
from lodeflow.arrays import Floats, Ints
from lodeflow.sharing import share

T = TypeVar("T")

WIDE = 24  # columns, from which this beats both a k-d tree and taking differences
ROWS_AT_ONCE = 128
CLOSE = 1e-6  # of |x|²; a smaller square has lost more than six of its digits


class Squares:
    """The squared distances among some points."""

    def __init__(self, points: Floats) -> None:
        # About one of a column's own values, whole numbers stay whole and their ties exact.
        sample = points[:: len(points) // 64 + 1]
        self._points, centred = points, points - np.sort(sample, axis=0)[len(sample) // 2]
        self._norms = np.einsum("ij,ij->i", centred, centred)
        self._factors = np.vstack([-2 * centred.T, self._norms, np.ones(len(points))])

    def roughly(self, rows: Ints | slice, first: int = 0, out: Floats | None = None) -> Floats:
        """A line for each row, to the points from `first` on. Those near 0 are only rounding."""
        own = self._factors[:, rows]
        own = np.vstack([own[:-2] / -2, own[-1], own[-2]])
        return np.asarray(np.matmul(own.T, self._factors[:, first:], out=out))

    def precisely(self, rows: Ints, out: Floats | None = None) -> Floats:
        """To all the points, within a billionth of each."""
        squares = self.roughly(rows, out=out)
        for row, line in zip(rows, squares, strict=True):
            close = (line <= CLOSE * self._norms[row]).nonzero()[0]
            gaps = self._points[close] - self._points[row]
            line[close] = np.einsum("ij,ij->i", gaps, gaps)
        return squares


def in_blocks(work: Callable[[Ints], T], rows: Ints) -> list[T]:
    """The blocks are the same on any number of threads, and so is their rounding."""

    def block(first: int) -> T:
        progress.report("measuring distances", first, len(rows))
        return work(rows[first : first + ROWS_AT_ONCE])

    with threads.one_blas_thread():
        return share(block, range(0, len(rows), ROWS_AT_ONCE))
