"""One problem's view of the kernel, which keeps the values that are dear to compute."""

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.svm import stored
from lodeflow.svm.problem import Gram
from lodeflow.svm.space import Space, blank, padded
from lodeflow.svm.tile_kernel import Lines, Reals


class View:
    """Rows are numbered within the problem."""

    def __init__(self, gram: Gram, rows: Ints, cache_bytes: float) -> None:
        self._gram, self._rows, self._cache_bytes = gram, rows, cache_bytes
        self._cache: _Cache | None = None

    @property
    def is_cached(self) -> bool:
        return self._cache is not None

    def focus(self, active: Ints, single: bool) -> None:
        """Start a cache of the values among the active rows, as soon as they all fit."""
        if self._cache is None and self._gram.is_dear:
            size = len(active) * padded(len(active)) * (4 if single else 8)
            if size <= self._cache_bytes and isinstance(self._gram, Space):
                self._cache = _Cache(self._gram, self._rows, active, single)

    def forget(self) -> None:
        self._cache = None

    def lines(self, block: Ints, single: bool, lazily: bool) -> Lines:
        if self._cache and self._cache.single == single:
            return Lines.whole(self._cache.block(block))
        if lazily:
            return self._gram.lines(self._rows[block], single)
        return Lines.whole(self._gram.block(self._rows[block], single))

    def fall(self, moved: Ints, moves: Floats, rows: Ints, single: bool) -> Floats:
        """How far the residuals of `rows` fall when the coefficients of `moved` change."""
        changed = moves.nonzero()[0]
        moved, moves = moved[changed], moves[changed]
        if self._cache and self._cache.single == single and self._cache.covers(moved, rows):
            return self._cache.sums(moved, moves, rows)
        return self._gram.sums(self._rows[moved], moves, self._rows[rows], single)


class _Cache:
    """A line is computed when first asked for. Memory that no line touches costs nothing."""

    def __init__(self, space: Space, rows: Ints, members: Ints, single: bool) -> None:
        self._space, self._rows, self._members, self.single = space, rows, rows[members], single
        self._columns, self._lines = np.full((2, len(rows)), -1)
        self._columns[members] = np.arange(len(members))
        self._matrix, self._filled = blank(len(members), len(members), single), 0

    def covers(self, moved: Ints, rows: Ints) -> bool:
        return bool((self._lines[moved] >= 0).all() and (self._columns[rows] >= 0).all())

    def block(self, rows: Ints) -> Reals:
        if len(missing := rows[self._lines[rows] < 0]):
            first, self._filled = self._filled, self._filled + len(missing)
            self._lines[missing] = np.arange(first, self._filled)
            self._space.fill(self._rows[missing], self._members, self._matrix[first : self._filled])
        return stored.block(
            self._matrix, self._lines[rows], self._columns[rows], self._matrix.dtype
        )

    def sums(self, moved: Ints, moves: Floats, rows: Ints) -> Floats:
        sums = stored.sums(self._matrix, self._lines[moved], moves)
        return np.asarray(sums.take(self._columns[rows]))
