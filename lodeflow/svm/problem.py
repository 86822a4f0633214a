"""What the solver is given, and what it returns."""

from typing import NamedTuple, Protocol

from lodeflow.arrays import Floats, Ints
from lodeflow.svm.tile_kernel import Lines, Reals

TOLERANCE = 1e-3
BLOCK = 512  # rows that are optimised together
LARGEST_LAZY = 4096  # or so many, if only the lines in use are computed


class Gram(Protocol):
    """The kernel values among the training rows."""

    @property
    def is_dear(self) -> bool: ...
    @property
    def largest_lazy(self) -> int: ...  # the rows of a block whose lines may come on demand
    @property
    def largest(self) -> float: ...
    @property
    def single_error(self) -> float: ...
    def block(self, rows: Ints, single: bool) -> Reals: ...
    def lines(self, rows: Ints, single: bool) -> Lines: ...
    def sums(self, picked: Ints, weights: Floats, wanted: Ints, single: bool) -> Floats: ...


class Problem(NamedTuple):
    """The dual that `smo_kernel` describes, on some rows of a `Gram`."""

    rows: Ints
    targets: Floats
    lower: Floats
    upper: Floats
    epsilon: float = 0.0


class Settings(NamedTuple):
    tolerance: float
    shrinking: bool
    most_steps: int
    cache_bytes: float

    @classmethod
    def usual(cls, rows: int) -> "Settings":
        """scikit-learn's, with a limit on the steps. Well-posed problems take a few a row."""
        return cls(TOLERANCE, True, max(50_000_000, 1_000 * rows), 200 * 2**20)


class Solution(NamedTuple):
    coefficients: Floats
    outputs: Floats  # the decision value of each row
    intercept: float
    square_norm: float
    objective: float
    duality_gap: float
    violation: float
    steps: int
