"""A fitted support vector machine: nothing but arrays, and what they predict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lodeflow import importing, progress
from lodeflow.arrays import Floats, Ints, for_kernels
from lodeflow.learning.odds import expit
from lodeflow.sharing import share
from lodeflow.svm.calibration import couple
from lodeflow.svm.duel_kernel import add_halves, lower_to_worst
from lodeflow.svm.points import Points, as_points, centred, csr, is_sparse, medians, sample_of
from lodeflow.svm.space import Embedded, Kernel, Space, Terms, padded

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
CELLS_IN_A_BATCH = 250_000
LEAST_WORK_FOR_SINGLE = 3e6  # multiplications
LARGEST_USEFUL_DOUBT = 0.5
ROUGH_ERROR = 0.01  # of a margin
UNCALIBRATED = np.empty((0, 2))


@dataclass
class Machine:
    """A regression, or a classifier for each pair of classes, laid out as scikit-learn's are.

    The values of a pair are positive for its first class, but of two classes, for the second.
    """

    kernel: Kernel
    vectors: Points  # for a precomputed kernel, the numbers of their training rows
    counts: Ints  # of the vectors of each class; one count for a regression
    coefficients: Floats
    intercepts: Floats
    sigmoids: Floats  # a slope and an offset for each pair, if calibrated

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Contiguous numeric arrays, from which `from_arrays` makes the same machine."""
        arrays = self.__getstate__()
        arrays["kernel"] = [KERNELS.index(self.kernel.name), *self.kernel[1:]]
        if is_sparse(vectors := self.vectors):
            arrays["vectors"], arrays["vector_shape"] = vectors.data, vectors.shape
            arrays["vector_columns"], arrays["vector_starts"] = vectors.indices, vectors.indptr
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        parts: dict[str, Any] = {field.name: np.array(arrays[field.name]) for field in fields(cls)}
        name, gamma, coef0, degree = arrays["kernel"].tolist()
        parts["kernel"] = Kernel(KERNELS[int(name)], gamma, coef0, int(degree))
        if "vector_shape" in arrays:
            entries = parts["vectors"], arrays["vector_columns"], arrays["vector_starts"]
            parts["vectors"] = csr(entries, tuple(arrays["vector_shape"]), copy=True)
            parts["vectors"].check_format()
        return cls(**parts)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def decide(self, points: Points, roughly: bool = False) -> Floats:
        """The decision values, with a column for each pair. `roughly` allows single precision."""
        return self._in_batches(lambda batch: self._decide(batch, roughly).T, points)

    def worst_duels(self, points: Points, roughly: bool = False) -> Floats:
        """For each of three or more classes, its least value against another."""

        def score(batch: Points) -> Floats:
            values = self._decide(batch, roughly)
            worst = np.full((len(self.counts), values.shape[1]), np.inf)
            lower_to_worst(for_kernels(values), worst)
            return np.ascontiguousarray(worst.T)

        return self._in_batches(score, points)

    def scores(self, points: Points) -> Floats:
        """One value for each point or, with more than two classes, one for each class too.

        A class's score is its votes, plus less than a third of a vote for its confidence.
        """
        if len(self.counts) <= 2:
            return self.decide(points)[:, 0]

        def score(batch: Points) -> Floats:
            values = self._decide(batch)
            confidence = self._tally(values, -values)
            votes = self._tally(values >= 0, values < 0)
            return np.asarray(votes + confidence / (3 * (np.abs(confidence) + 1))).T

        return self._in_batches(score, points)

    def vote(self, points: Points) -> Ints:
        """The number of the class that wins most pairs; the first such class in a tie."""
        return self._in_batches(self._vote, points)

    def probabilities(self, points: Points) -> Floats:
        def estimate(batch: Points) -> Floats:
            logits = self._decide(batch).T * self.sigmoids[:, 0] + self.sigmoids[:, 1]
            if len(self.counts) == 2:
                return expit(logits * [-1, 1])
            return couple(expit(logits), len(self.counts))

        return self._in_batches(estimate, points)

    @cached_property
    def normals(self) -> Points:
        """The linear kernel's weights, with a line for each pair; sparse if the vectors are."""
        # A pair's coefficients sum to zero, so the centre drops out, and takes no digits with it.
        vectors = centred(self.vectors, medians(sample_of(self.vectors)))
        if not is_sparse(vectors):
            return self._combine(vectors)
        with importing.alone:
            from scipy.sparse import block_diag

        blocks = [csr(self.coefficients[:, a:b]) for a, b in pairwise(self._terms.groups)]
        return self._by_pair(csr(block_diag(blocks))) @ vectors

    def _combine(self, values: Floats) -> Floats:
        """For each pair, the weighted sum of its vectors' lines of `values`."""
        groups = pairwise(self._terms.groups)
        sums = [np.einsum("ij,jk", self.coefficients[:, a:b], values[a:b]) for a, b in groups]
        return self._by_pair(np.concatenate(sums))

    @cached_property
    def _space(self) -> Space:
        return Space(self.kernel, self.vectors)

    @cached_property
    def _terms(self) -> Terms:
        """With more than two classes, a line of coefficients means another pair in each class."""
        count = self.coefficients.shape[1]
        groups = np.cumsum([0, *self.counts]) if len(self.counts) > 2 else np.array([0, count])
        return Terms(np.arange(count), self.coefficients, groups)

    @cached_property
    def _halves(self) -> tuple[Ints, Ints]:
        """For each pair, the lines of sums that its first and its second class contribute."""
        first, second = np.triu_indices(len(self.counts), 1)
        return first * len(self.coefficients) + second - 1, second * len(self.coefficients) + first

    @cached_property
    def _weight_length(self) -> float:
        """Rounding errors add up like a random walk, and so grow with this."""
        return float(np.sqrt(np.square(self.coefficients).sum(axis=1).max()))

    @cached_property
    def _weight_totals(self) -> Floats:
        sizes, groups = np.abs(self.coefficients), pairwise(self._terms.groups)
        totals = [sizes[:, first:stop].sum(axis=1) for first, stop in groups]
        return self._by_pair(np.concatenate(totals)[:, None])

    def _by_pair(self, sums: Floats) -> Floats:
        """Each pair's sums, from those of each group and line of coefficients."""
        if len(self.counts) <= 2:
            return sums
        pairs = sums[self._halves[0]]
        pairs += sums[self._halves[1]]
        return pairs

    def _tally(self, for_first: NDArray[Any], for_second: NDArray[Any]) -> NDArray[Any]:
        """Add up for each class what its pairs give it."""
        classes, start = len(self.counts), 0
        totals = np.zeros((classes, for_first.shape[1]), np.result_type(for_first, np.int16))
        for first in range(classes - 1):
            own = slice(start, start := start + classes - 1 - first)
            totals[first] += for_first[own].sum(axis=0, dtype=totals.dtype)
            totals[first + 1 :] += for_second[own]
        return totals

    def _decide(self, points: Points, roughly: bool = False) -> Floats:
        """A line of values for each pair."""
        if self.kernel.name == "precomputed":
            return self._combine(points.take(self.vectors, axis=1).T) + self.intercepts[:, None]
        if self.kernel.name == "linear":
            return _inner_products(self.normals, points) + self.intercepts[:, None]
        targets, everyone = self._space.embed(points), np.arange(points.shape[0])
        errors = self._space.single_errors(targets.double.halves)
        if not roughly or (needs_double := errors * self._weight_length > ROUGH_ERROR).all():
            return self._evaluate(targets, everyone, False)
        values = self._evaluate(targets, everyone, True)
        if needs_double.any():
            values[:, needs_double] = self._evaluate(targets, everyone[needs_double], False)
        return values

    def _evaluate(self, targets: Embedded, wanted: Ints, single: bool) -> Floats:
        sums = self._space.sums_at(self._terms, targets, wanted, single)
        if len(self.counts) <= 2:
            return sums + self.intercepts[:, None]
        values = np.empty((len(self.intercepts), len(wanted)))
        add_halves(for_kernels(sums), self._halves, for_kernels(self.intercepts), values)
        return values

    def _vote(self, points: Points) -> Ints:
        """In single precision, and again in double for the points that its error could sway."""
        count = points.shape[0]
        if (
            self.kernel.name in ("linear", "precomputed")
            or self._work(count) < LEAST_WORK_FOR_SINGLE
        ):
            return self._winners(self._decide(points))
        targets = self._space.embed(points)
        errors = self._space.single_errors(targets.double.halves)
        winners = np.zeros(count, np.int64)
        doubtful = np.arange(count)
        if errors.min() * self._weight_totals.max() < LARGEST_USEFUL_DOUBT:
            values = self._evaluate(targets, doubtful, True)
            winners = self._winners(values)
            doubtful = self._doubtful(values, self._weight_totals * errors + 1e-30, winners)
        if len(doubtful):
            winners[doubtful] = self._winners(self._evaluate(targets, doubtful, False))
        return np.asarray(winners)

    def _winners(self, values: Floats) -> Ints:
        if len(self.counts) == 2:
            return np.asarray(values[0] >= 0, np.int64)
        return np.asarray(self._tally(values > 0, values <= 0).argmax(axis=0))

    def _doubtful(self, values: Floats, errors: Floats, winners: Ints) -> Ints:
        """The points whose winner would lose if all the close pairs went against it."""
        wins, losses = values > errors, values < -errors
        is_overflown = ~np.isfinite(values).all(axis=0)
        if len(self.counts) == 2:
            return np.flatnonzero(~(wins | losses)[0] | is_overflown)
        least, most = self._tally(wins, losses), self._tally(~losses, ~wins)
        own = winners, np.arange(len(winners))
        most[own] = least[own]
        return np.flatnonzero((most.argmax(axis=0) != winners) | is_overflown)

    def _work(self, count: int) -> float:
        return count * int(self.counts.sum()) * self._space.cost

    def _in_batches(self, work: Callable[[Points], NDArray[Any]], points: Points) -> NDArray[Any]:
        points = as_points(points)
        count, width = points.shape
        if is_sparse(points) and (self.kernel.name == "linear" or self._space.is_sparse):
            width = points.nnz // max(count, 1)
        size = padded(CELLS_IN_A_BATCH // (width + len(self.counts) ** 2) + 1)
        if count <= size:
            return work(points)

        def batch(first: int) -> NDArray[Any]:
            progress.report("predicting", first, count)
            return work(points[first : first + size])

        return np.concatenate(share(batch, range(0, count, size)))


def _inner_products(normals: Points, points: Points) -> Floats:
    """Without BLAS, whose rounding varies with the threads and the size of the batch."""
    if not is_sparse(normals) and not is_sparse(points):
        return np.asarray(np.einsum("ij,kj", normals, points))
    if is_sparse(normals) and normals.shape[0] == 1:
        normals = normals.toarray()
    products = csr(points) @ normals.T
    return np.asarray(products.toarray() if is_sparse(products) else products).T
