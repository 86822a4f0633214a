"""Lloyd's k-means, with k-means++ starts."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints, refuse_unusable
from lodeflow.cluster import kmeans_kernel as kernel
from lodeflow.cluster.seeding import choose_seeds
from lodeflow.sharing import share
from lodeflow.threads import split

CELLS_IN_A_CHUNK = 60_000  # less work than this is not worth waking a thread for
MOST_CHUNKS = 32
ROWS_TO_RESTART_ON, ROWS_A_CENTRE = 50_000, 500
SPARE_CELLS = 16  # keep two threads' sums out of one cache line
LARGEST_SKETCH = 1e28  # of the sum of squares, which must stay far inside float32


class Solution(NamedTuple):
    labels: Ints
    centres: Floats
    sse: float
    iterations: int


class Lloyd:
    """Points made ready for any number of runs."""

    def __init__(self, points: Floats, weights: Floats | None = None) -> None:
        count, width = points.shape
        chunks = min(1 << (count * (width + 4) // CELLS_IN_A_CHUNK).bit_length() >> 1, MOST_CHUNKS)
        chunks = max(chunks, 1)
        self._firsts, self._stops = zip(*split(chunks), strict=True)
        bounds = np.arange(chunks + 1) * count // chunks
        weights = np.ones(count) if weights is None else weights
        sketch = np.empty((count + 3, width), np.float32)
        # A sample nearly always tells where the points lie, and how far apart.
        for sample in (points[:: count // 64 + 1], points):
            refuse_unusable(sample)
            origin = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2].astype(float)
            scale = 1 / max(float(np.abs(sample - origin).max()), 1e-150)
            self.data = kernel.Data(points, weights, sketch, origin, scale, bounds)
            moments = np.zeros((chunks, width + 1 + SPARE_CELLS))
            share(partial(kernel.sketch_chunks, self.data, moments), self._firsts, self._stops)
            means = moments[:, : width + 1].sum(axis=0) / count
            if means[-1] * count < LARGEST_SKETCH:
                break
        self.variance = (means[-1] - means[:-1] @ means[:-1]) / width / scale**2

    def seeds(self, k: int, random: np.random.RandomState) -> Floats:
        return self.data.points[choose_seeds(self.data.sketch, self.data.weights, k, random)]

    def best(self, starts: Iterable[Floats], max_iter: int = 300, tol: float = 1e-4) -> Solution:
        runs = (self.run(start, max_iter, tol) for start in starts)
        return min(runs, key=lambda solution: solution.sse)

    def run(self, start: Floats, max_iter: int, tol: float) -> Solution:
        """Iterate until no point changes, or the centres move less than `tol` of the variance."""
        data, (count, width), k = self.data, self.data.points.shape, len(start)
        state = kernel.State(
            centres=np.ascontiguousarray(start - data.origin),
            travel=np.zeros(k + 1),
            labels=np.full(count, -1, np.int32),
            expiry=np.zeros(count),
            sums=np.zeros((len(data.chunks) - 1, k, width + 2)),
        )
        rooms = {first: kernel.Room.for_centres(k, width) for first in self._firsts}

        def assign(first: int, stop: int) -> int:
            return kernel.assign(data, state, rooms[first], first, stop)

        share(assign, self._firsts, self._stops)
        iterations, changed, totals = 0, count, np.empty((k, width + 2))
        while iterations < max_iter:
            iterations += 1
            if not changed:
                break
            if not kernel.add_up(state.sums, totals):
                self._fill_empty_clusters(state, totals)
                kernel.add_up(state.sums, totals)
            shift = kernel.move_centres(state.centres, state.travel, totals, data.scale)
            changed = sum(share(assign, self._firsts, self._stops))
            if shift <= tol * self.variance:
                break
        share(partial(kernel.measure, data, state), self._firsts, self._stops)
        sse = float(np.einsum("i,i", state.expiry, data.weights))
        return Solution(state.labels, state.centres + data.origin, sse, iterations)

    def _fill_empty_clusters(self, state: kernel.State, totals: Floats) -> None:
        """Give each the point that lies farthest from its centre."""
        data = self.data
        share(partial(kernel.measure, data, state), self._firsts, self._stops)
        squares = state.expiry * (data.weights > 0)
        state.expiry[:] = 0
        # Below this, a distance is only the rounding of a mean of duplicates.
        negligible = 1e-24 * self.variance
        for empty in np.flatnonzero(totals[:, -1] == 0):
            if squares[row := np.argmax(squares)] <= negligible:
                return
            moved = np.r_[data.weights[row] * np.r_[data.points[row] - data.origin, 1], 1]
            state.sums[:, empty] = 0
            state.sums[0, empty] = moved
            state.sums[0, state.labels[row]] -= moved
            state.labels[row], squares[row] = empty, 0


def sample_rows(count: int, most: int, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).choice(count, min(count, most), replace=False))


def kmeans(points: Floats, k: int, restarts: int, seed: int) -> Solution:
    """Of many points, the restarts are on a sample, and the best then goes on with them all."""
    lloyd, random = Lloyd(points), np.random.RandomState(seed)
    most = max(ROWS_TO_RESTART_ON, ROWS_A_CENTRE * k)
    if restarts <= 2 or len(points) <= most:
        return lloyd.best(lloyd.seeds(k, random) for _ in range(restarts))
    sample = points[sample_rows(len(points), most, seed)]
    # A fresh start beside it finds a far cluster that is too small for the sample.
    return lloyd.best([kmeans(sample, k, restarts, seed).centres, lloyd.seeds(k, random)])


def nearest_centre(points: Floats, centres: Floats, weights: Floats | None = None) -> Solution:
    return Lloyd(points, weights).run(centres, max_iter=0, tol=0)
