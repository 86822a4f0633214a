"""A kernel function over points: their preparation, and blocks and weighted sums of its values."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lodeflow.arrays import Floats, Ints
from lodeflow.lanes import LINE_BYTES, RUN_BYTES
from lodeflow.sharing import share
from lodeflow.svm import tile_kernel as tiles
from lodeflow.svm.points import Points, centred_entries, is_sparse, medians, sample_of
from lodeflow.svm.problem import LARGEST_LAZY
from lodeflow.svm.tile_kernel import PANEL, Formula, Lines, Output, Reals, Room, Rows

NARROWEST_SPARSE = 12
DENSEST_SPARSE = 0.5
CHEAPEST_CACHED = 48  # reading a cheaper value back is hardly quicker than computing it
# A single line has to read these columns of all the rows, so for more it is slow.
MOST_LAZY_TERMS = 64
WIDEST_LAZY = 256
# In multiplications. Less is not worth waking a thread for, and more would keep Ctrl-C waiting.
LEAST_IN_A_PIECE = 6e6
MOST_IN_A_PIECE = 2e9
PIECES = 8
COST_OF_THE_FORMULA = 16
SINGLE_ROUNDING = 2.0**-24
LOG2_E = math.log2(math.e)

_NO_COLUMNS, _NO_STARTS, _NO_SUMS = np.empty(0, np.uint32), np.empty(0, np.int64), np.empty((0, 0))


class Kernel(NamedTuple):
    name: str
    gamma: float
    coef0: float
    degree: int


class Terms(NamedTuple):
    """Some sources, with a column of weights for each."""

    picked: Ints
    weights: Floats
    groups: Ints  # the bounds of those that are summed together


def padded(count: int) -> int:
    return -(-count // PANEL) * PANEL


def blank(lines: int, columns: int, single: bool) -> Reals:
    """An unfilled matrix with padded lines, each of which starts a cache line."""
    cells, dtype = lines * padded(columns), np.float32 if single else np.float64
    memory = np.empty(cells + LINE_BYTES, dtype)
    start = -memory.ctypes.data % LINE_BYTES // memory.itemsize
    return memory[start : start + cells].reshape(lines, padded(columns))


class Embedded:
    """Points as the tiles read them, in either precision."""

    def __init__(self, double: Rows) -> None:
        self.double = double

    @cached_property
    def single(self) -> Rows:
        rows = self.double
        with np.errstate(over="ignore"):
            values, halves = rows.values.astype(np.float32), rows.halves.astype(np.float32)
        return rows._replace(values=values, halves=halves)


class Space:
    """The kernel between some points, the sources, and either themselves or other points."""

    def __init__(self, kernel: Kernel, points: Points) -> None:
        self.kernel, (count, self.width) = kernel, points.shape
        self.formula, self._scale = _formula(kernel)
        sample = sample_of(points)
        # Moving the origin into the data changes neither model, and saves the digits of an offset.
        self.centre = medians(sample) if kernel.name in ("rbf", "linear") else np.zeros(self.width)
        self.is_sparse = self.width >= NARROWEST_SPARSE
        if self.is_sparse:
            entries = sample.nnz if is_sparse(sample) else (sample != self.centre).sum()
            self.is_sparse = entries < DENSEST_SPARSE * math.prod(sample.shape)
        self.sources = self.embed(points)
        self._terms = self.sources.double.values.size / max(count, 1)
        self.cost = self._terms + COST_OF_THE_FORMULA  # of one value, in multiplications
        self._farthest = float(self.sources.double.halves.max(initial=0))
        self.is_dear = self.cost >= CHEAPEST_CACHED
        is_near = self._farthest <= tiles.LARGEST_EXPANDED
        is_narrow = self._terms <= MOST_LAZY_TERMS and self.width <= WIDEST_LAZY
        self.largest_lazy = LARGEST_LAZY if is_near and is_narrow else 0

    def embed(self, points: Points) -> Embedded:
        if not self.is_sparse:
            values = (points.toarray() if is_sparse(points) else points) - self.centre
            values *= self._scale
            halves = np.einsum("ij,ij->i", values, values) / 2
            return Embedded(Rows(values, _NO_COLUMNS, _NO_STARTS, halves, self.width))
        values, columns, starts = centred_entries(points, self.centre)
        values = values * self._scale
        owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        halves = np.bincount(owners, values * values, len(starts) - 1) / 2
        rows = Rows(
            values[None], columns.astype(np.uint32), starts.astype(np.int64), halves, self.width
        )
        return Embedded(rows)

    @cached_property
    def largest(self) -> float:
        """No value among the sources is larger than this."""
        return float(self._reach(np.float64(self._farthest)))

    @cached_property
    def single_error(self) -> float:
        return float(self.single_errors(np.float64(self._farthest)))

    def single_errors(self, halves: Any) -> Any:
        """How far single precision may miss a value of points with these half squared norms."""
        rounding = SINGLE_ROUNDING * math.sqrt(self._terms + COST_OF_THE_FORMULA)
        if self.formula.kind == tiles.RBF:  # only sources about as far out have a value to miss
            return rounding * (2 * halves + 4)
        if self.formula.kind == tiles.SIGMOID:
            return rounding * (self._longest_dot(halves) + 4)
        return rounding * (self.formula.degree + 1) * self._reach(halves) + 1e-30

    def block(self, rows: Ints, single: bool) -> Reals:
        """The values among some sources, with padded lines."""
        self.fill(rows, rows, matrix := blank(len(rows), len(rows), single))
        return matrix

    def lines(self, rows: Ints, single: bool) -> Lines:
        """The same, to be computed a line at a time. For up to `largest_lazy` rows."""
        own, count = self.sources.single if single else self.sources.double, len(rows)
        filled = np.concatenate([rows, rows[:1].repeat(padded(count) - count)])
        across, halves = RUN_BYTES // own.values.itemsize, own.halves[filled]
        panels = blank(len(filled) // PANEL * self.width, PANEL, single).reshape(
            -1, self.width, across
        )
        if self.is_sparse:
            panels.fill(0)
            tiles.scatter(own, filled, panels)
        else:
            panels.transpose(0, 2, 1)[:] = own.values.take(filled.reshape(-1, across), axis=0)
        numbers = np.full(count + 1, -1)
        numbers[-1] = 0
        matrix, columns = blank(count, count, single), np.empty(self.width, np.uint32)
        diagonal, work = self._diagonal(halves), blank(4, count, single)
        return Lines(matrix, diagonal, work, numbers, self.formula, panels, halves, columns)

    def fill(self, picked: Ints, wanted: Ints, matrix: Reals) -> None:
        """Write a padded line for each picked source, of its values with the wanted ones."""
        self._fill(picked, self.sources, wanted, matrix)

    def values(self, points: Points, single: bool = False) -> Reals:
        """A line for each source, and a column for each of the points."""
        picked, wanted = np.arange(len(self.sources.double.halves)), np.arange(points.shape[0])
        matrix = blank(len(picked), len(wanted), single)
        self._fill(picked, self.embed(points), wanted, matrix)
        return matrix[:, : len(wanted)]

    def sums(self, picked: Ints, weights: Floats, wanted: Ints, single: bool) -> Floats:
        """For each wanted source, the weighted sum of its values with the picked ones."""
        terms = Terms(picked, weights[None], np.array([0, len(picked)]))
        return np.asarray(self.sums_at(terms, self.sources, wanted, single)[0])

    def sums_at(self, terms: Terms, targets: Embedded, wanted: Ints, single: bool) -> Floats:
        """The same for other points: for each group, a line of sums for each line of weights."""
        weights = np.ascontiguousarray(terms.weights, np.float32 if single else np.float64)
        sums = np.zeros(((len(terms.groups) - 1) * len(weights), padded(len(wanted))))
        output = Output(terms.groups, weights, sums, weights[:0])
        self._evaluate(terms.picked, targets, wanted, single, output)
        return sums[:, : len(wanted)]

    def slots(self) -> NDArray[np.uint32] | None:
        """Room in which one thread's tiles note the columns in use."""
        return np.zeros(self.width, np.uint32) if self.is_sparse else None

    def _fill(self, picked: Ints, targets: Embedded, wanted: Ints, matrix: Reals) -> None:
        output = Output(np.array([0, len(picked)]), matrix[:0], _NO_SUMS, matrix)
        self._evaluate(picked, targets, wanted, matrix.itemsize == 4, output)

    def _evaluate(
        self, picked: Ints, targets: Embedded, wanted: Ints, single: bool, output: Output
    ) -> None:
        own = self.sources.single if single else self.sources.double
        other = targets.single if single else targets.double

        def fill(first: int) -> None:
            span = first, min(first + step, len(wanted))
            room, slots = Room.for_targets(other), self.slots()
            tiles.evaluate(self.formula, own, picked, other, wanted, span, output, room, slots)

        each = (len(picked) + 1) * (self.cost + len(output.weights)) * (1 if single else 2)
        piece = min(max(each * len(wanted) / PIECES, LEAST_IN_A_PIECE), MOST_IN_A_PIECE)
        step = padded(math.ceil(piece / each))
        share(fill, range(0, len(wanted), step))

    def _diagonal(self, halves: Reals) -> Reals:
        if self.formula.kind == tiles.RBF:
            return np.ones_like(halves)
        base = 2 * halves + self.formula.offset
        if self.formula.kind == tiles.SIGMOID:
            return np.asarray(np.tanh(base / (2 * LOG2_E)))
        return np.asarray(base**self.formula.degree)

    def _longest_dot(self, halves: Any) -> Any:
        return 2 * np.sqrt(halves) * math.sqrt(self._farthest) + abs(self.formula.offset)

    def _reach(self, halves: Any) -> Any:
        if self.formula.kind != tiles.POLYNOMIAL:
            return 1.0
        with np.errstate(over="ignore"):
            return self._longest_dot(halves) ** self.formula.degree


def _formula(kernel: Kernel) -> tuple[Formula, float]:
    """The tiles' formula, which has powers of two, and the scale of the points that it expects."""
    if kernel.name == "rbf":
        return Formula(tiles.RBF, 0.0, 0), math.sqrt(2 * LOG2_E * kernel.gamma)
    if kernel.name == "sigmoid":
        formula = Formula(tiles.SIGMOID, 2 * LOG2_E * kernel.coef0, 0)
        return formula, math.sqrt(2 * LOG2_E * kernel.gamma)
    if kernel.name == "poly":
        return Formula(tiles.POLYNOMIAL, kernel.coef0, kernel.degree), math.sqrt(kernel.gamma)
    return Formula(tiles.POLYNOMIAL, 0.0, 1), 1.0
