"""How far some rows are from the optimum, and which of them deserve work."""

import numpy as np

from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.svm import smo_kernel
from lodeflow.svm.smo_kernel import Dual


class Survey:
    """For each row, the gain from raising its coefficient and the loss from lowering it."""

    def __init__(self, dual: Dual, rows: Ints) -> None:
        self.rows, self._gains, self._losses = rows, np.empty(len(rows)), np.empty(len(rows))
        self._best, self._least = smo_kernel.slopes(dual, rows, self._gains, self._losses)
        self.violation, self.middle = self._best - self._least, (self._best + self._least) / 2

    def within(self, distance: float) -> Bools:
        """Which rows are this close to being the worst violator of either kind."""
        return (self._gains >= self._best - distance) | (self._losses <= self._least + distance)

    def violators(self) -> Bools:
        """Which rows are free, or half of a violating pair."""
        return (self._gains >= self._least) | (self._losses <= self._best)

    def choose(self, count: int, mild_share: float = 0, apart_from: Ints | None = None) -> Ints:
        """About `count` violators, half of each kind: the worst, and a share spread over the rest.

        The worst lie close together, so moving a few mends them all. A spread moves many more.
        """
        is_chosen, mild = np.zeros(len(self.rows), bool), int(count * mild_share) // 2
        worst = count // 2 - mild
        for slopes in (self.middle - self._gains, self._losses - self.middle):
            if apart_from is not None:
                slopes[self.rows.searchsorted(apart_from)] = np.inf
            others = (slopes < 0).nonzero()[0] if mild else self.rows[:0]
            is_chosen[_spaced(others, mild)] = True
            is_chosen[_lowest(slopes, worst + max(mild - len(others), 0))] = True
        return self.rows.compress(is_chosen)


def _spaced(places: Ints, count: int) -> Ints:
    if len(places) <= count:
        return places
    return places.take(np.arange(count) * len(places) // count)


def _lowest(slopes: Floats, count: int) -> Ints:
    """The places of at most `count` of the lowest finite slopes."""
    # Finding the cut among the values is several times quicker than among their places.
    last = min(count, len(slopes) - 1)
    cut = np.partition(slopes, last)[last]
    places: Ints = (slopes < cut).nonzero()[0]
    if len(places) == count or cut == np.inf:
        return places
    return np.concatenate([places, _spaced((slopes == cut).nonzero()[0], count - len(places))])
