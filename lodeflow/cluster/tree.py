"""A k-d tree, cut at the mean of each node's widest column."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import inner, lean
from lodeflow.lanes import WIDTH, filled, if_less, lane_of, load
from lodeflow.sharing import share

LARGEST_LEAF = 256
PIECES = 4
LEAST_ROWS_TO_SHARE = 8_000


class Tree(NamedTuple):
    """Nodes are in preorder: a node's children are `node + 1` and `skips[node + 1]`."""

    columns: Floats  # (column, slot), and then WIDTH infinite slots
    rows: Ints  # the row in each slot
    firsts: Ints  # a node holds the slots from its first to before its stop
    stops: Ints
    lows: Floats  # (node, column)
    highs: Floats
    skips: Ints  # the next node outside this one; `node + 1` for a leaf
    parents: Ints

    @property
    def leaves(self) -> Ints:
        return np.flatnonzero(self.skips == np.arange(1, len(self.skips) + 1))


def padded(values: Floats, filler: float) -> Floats:
    """A copy with WIDTH more places along the last axis, so that any place can start a load."""
    longer = np.empty((*values.shape[:-1], values.shape[-1] + WIDTH))
    longer[..., :-WIDTH], longer[..., -WIDTH:] = values, filler
    return longer


def build_tree(points: Floats) -> Tree:
    # The more columns, the less a box prunes, and the more it costs to look at.
    leaf_size = min(2 * WIDTH * max(points.shape[1] // 2, 1), LARGEST_LEAF)
    columns, rows = padded(points.T, np.inf), np.arange(len(points))
    is_shared = len(points) >= LEAST_ROWS_TO_SHARE
    piece_size = len(points) * 5 // (4 * PIECES) if is_shared else leaf_size
    spans, boxes = _grow(columns, rows, 0, len(points), piece_size)
    if is_shared:

        def finish(node: int) -> tuple[Ints, Floats]:
            first, stop = spans[node]
            if stop - first > piece_size:
                return spans[node : node + 1], boxes[node : node + 1]
            return _grow(columns, rows, first, stop, leaf_size)

        pieces = zip(*share(finish, range(len(spans))), strict=True)
        spans, boxes = map(np.concatenate, pieces)
    firsts, stops = spans.T.copy()
    lows, highs = boxes.transpose(1, 0, 2).copy()
    skips, parents = np.full((2, len(firsts)), -1)
    _link(stops - firsts, leaf_size, skips, parents)
    return Tree(columns, rows, firsts, stops, lows, highs, skips, parents)


def _grow(columns: Floats, rows: Ints, start: int, end: int, leaf_size: int) -> tuple[Ints, Floats]:
    """Sort the slots from `start` to `end` into nodes. Returns their spans and their boxes."""
    # Room for the worst case, of which only the pages in use are ever touched.
    spans = np.empty((2 * (end - start), 2), np.int64)
    boxes = np.empty((2 * (end - start), 2, len(columns)))
    stops, strays = np.empty((2, end - start + 1), np.int64)
    stops[0] = end
    count = _divide(columns, rows, start, leaf_size, (spans, boxes), (stops, strays))
    return spans[:count], boxes[:count]


@lean
def _divide(
    columns: Floats,
    rows: Ints,
    first: int,
    leaf_size: int,
    nodes: tuple[Ints, Floats],
    room: tuple[Ints, Ints],
) -> int:
    """Fill in the nodes, and return how many. `stops` is the stack of those not yet finished."""
    (spans, boxes), (stops, strays) = nodes, room
    count = depth = 0
    while depth >= 0:
        stop = stops[depth]
        spans[count, 0], spans[count, 1] = first, stop
        widest, extent, cut = 0, -1.0, 0.0
        for column in range(len(columns)):
            low, high, mean = _survey(columns, column, first, stop)
            boxes[count, 0, column], boxes[count, 1, column] = low, high
            if high - low > extent:
                widest, extent, cut = column, high - low, mean if low < mean <= high else high
        count += 1
        if stop - first <= leaf_size:
            first, depth = stop, depth - 1
            continue
        depth += 1
        stops[depth] = (first + stop) // 2
        if extent > 0:
            stops[depth] = _partition(columns, rows, first, stop, widest, cut, strays)
    return count


@inner
def _survey(columns: Floats, column: int, first: int, stop: int) -> tuple[float, float, float]:
    """The least, the greatest and the mean value."""
    low, high, total = np.inf, -np.inf, 0.0
    rest = first
    if stop - first >= 4 * WIDTH:
        rest = stop - (stop - first) % WIDTH
        lows, highs, totals = filled(low), filled(high), filled(total)
        for slot in range(first, rest, WIDTH):
            values = load(columns, column * columns.shape[1] + slot)
            lows, highs = if_less(values, lows, values, lows), if_less(highs, values, values, highs)
            totals = totals + values
        for lane in range(WIDTH):
            low, high = min(low, lane_of(lows, lane)), max(high, lane_of(highs, lane))
            total += lane_of(totals, lane)
    for slot in range(rest, stop):
        value = columns[column, np.uint64(slot)]
        low, high, total = min(low, value), max(high, value), total + value
    return low, high, total / (stop - first)


@inner
def _partition(
    columns: Floats, rows: Ints, first: int, stop: int, widest: int, cut: float, strays: Ints
) -> int:
    """Put the slots below `cut` first. Listing the strays before swapping them avoids branches."""
    middle, found = first, 0
    for slot in range(first, stop):
        middle += int(columns[widest, np.uint64(slot)] < cut)
    for slot in range(first, stop):
        strays[np.uint64(found)] = slot
        found += int((columns[widest, np.uint64(slot)] < cut) != (slot < middle))
    swaps = found // 2
    for column in range(len(columns)):
        for swap in range(swaps):
            left, right = np.uint64(strays[swap]), np.uint64(strays[np.uint64(swaps + swap)])
            value = columns[column, left]
            columns[column, left], columns[column, right] = columns[column, right], value
    for swap in range(swaps):
        left, right = np.uint64(strays[swap]), np.uint64(strays[np.uint64(swaps + swap)])
        rows[left], rows[right] = rows[right], rows[left]
    return middle


@lean
def _link(sizes: Ints, leaf_size: int, skips: Ints, parents: Ints) -> None:
    for node in range(len(sizes) - 1, -1, -1):
        skips[node] = node + 1
        if sizes[node] > leaf_size:
            right = skips[node + 1]
            skips[node], parents[node + 1], parents[right] = skips[right], node, node
