"""Putting rules in their table's order."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lodeflow.arrays import Bools, Floats, Int32s, Ints
from lodeflow.compiling import lean
from lodeflow.patterns.runs import runs_of
from lodeflow.patterns.trie import COUNT, Table
from lodeflow.sharing import share


class Ordered(NamedTuple):
    order: Ints
    splits: Int32s  # three rows: each rule's whole, left and right node
    counts: Ints  # of those nodes
    is_side: Bools  # for each node


def ascending(values: Floats) -> Ints:
    """The stable order of positive numbers, at the speed of sorting plain integers."""
    # The low bits of each number make room for its place. What that blurs is put right afterwards.
    places = np.uint64((1 << len(values).bit_length()) - 1)
    keys = (values.view(np.uint64) & ~places) | np.arange(len(values), dtype=np.uint64)
    keys.sort()
    order = (keys & places).view(np.int64)
    return order if _settle(order, values) else np.argsort(values, kind="stable")


def by_lift(nodes: Int32s, splits: Int32s) -> Ordered:
    """Highest lift first, and otherwise as they come."""
    counts, inverse_lifts = np.ascontiguousarray(nodes[:, COUNT]), np.empty(len(splits))
    runs = runs_of(len(splits))
    share(lambda rows: _inverse_lifts(counts, splits[rows], inverse_lifts[rows]), runs)
    found = Ordered(
        ascending(inverse_lifts),
        np.empty((3, len(splits)), np.int32),
        np.empty((3, len(splits)), np.int64),
        np.zeros(len(nodes), np.bool_),
    )
    share(lambda rows: _arrange(counts, splits, rows.start, rows.stop, found), runs)
    return found


def take_rows(table: Table, nodes: Int32s) -> tuple[Ints, NDArray[Any]]:
    """The offsets and cells of these nodes' rows."""
    starts, offsets = np.empty(len(nodes), np.int64), np.zeros(len(nodes) + 1, np.int64)
    _locate(table.row_of_node, table.offsets, nodes, starts, offsets)
    cells = np.empty(offsets[-1], table.cells.dtype)
    _copy(table.cells, starts, offsets, cells)
    return offsets, cells


@lean
def _settle(order: Ints, values: Floats) -> bool:
    """Insertion sort, which gives up if the order was not nearly right."""
    moves = 0
    for place in range(1, len(order)):
        moving, free = order[place], place
        while free and values[order[free - 1]] > values[moving]:
            order[free] = order[free - 1]
            free -= 1
        order[free] = moving
        moves += place - free
        if moves > 10 * len(order):
            return False
    return True


@lean
def _inverse_lifts(counts: Int32s, splits: Int32s, results: Floats) -> None:
    for rule in range(len(splits)):
        results[rule] = counts[splits[rule, 1]] * counts[splits[rule, 2]] / counts[splits[rule, 0]]


@lean
def _arrange(counts: Int32s, splits: Int32s, first: int, stop: int, found: Ordered) -> None:
    order, ordered_splits, ordered_counts, is_side = found
    for row in range(first, stop):
        for side in range(3):
            node = ordered_splits[side, row] = splits[order[row], side]
            ordered_counts[side, row] = counts[node]
            if side and not is_side[node]:
                is_side[node] = True


@lean
def _locate(row_of_node: Int32s, bounds: Ints, nodes: Int32s, starts: Ints, offsets: Ints) -> None:
    for place in range(len(nodes)):
        row = np.uint32(row_of_node[np.uint32(nodes[place])])
        starts[place] = bounds[row]
        offsets[place + 1] = offsets[place] + bounds[row + 1] - bounds[row]


@lean
def _copy(source: NDArray[Any], starts: Ints, offsets: Ints, cells: NDArray[Any]) -> None:
    for place in range(len(starts)):
        cell, shift = offsets[place], starts[place] - offsets[place]
        while cell < offsets[place + 1]:
            cells[np.uint64(cell)] = source[np.uint64(cell + shift)]
            cell += 1
