"""Finding equal rows in linear time."""

from typing import Any, NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import lean


class Distinct(NamedTuple):
    rows: Ints  # the first of each kind
    kinds: Ints  # each row's place among those


def distinct_rows(points: Floats) -> Distinct:
    # Adding zero turns -0.0 into 0.0, so that equal numbers have equal bits.
    bits, firsts = np.ascontiguousarray(points + 0.0).view(np.uint64), np.empty(len(points), "i8")
    _find_first_equals(bits, np.zeros(2 * len(points), np.int64), firsts)
    is_first = firsts == np.arange(len(points))
    return Distinct(np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[firsts])


@lean
def _find_first_equals(bits: Any, table: Ints, firsts: Ints) -> None:
    """`table` is a hash table of row + 1."""
    count, width = bits.shape
    for row in range(count):
        mixed = np.uint64(0)
        for column in range(width):
            mixed ^= bits[row, column]
            mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        place = np.int64((mixed >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32))
        while True:
            table[place] = table[place] or row + 1
            other, column = table[place] - 1, 0
            while column < width and bits[row, column] == bits[other, column]:
                column += 1
            if column == width:
                firsts[row] = other
                break
            place = (place + 1) % len(table)
