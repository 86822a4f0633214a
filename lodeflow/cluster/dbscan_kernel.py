"""The passes of DBSCAN over a k-d tree. No list of neighbours is ever kept.

Squares are summed column by column, as scikit-learn's trees do, so that the same points lie at
exactly `eps`.
"""

from typing import Any, NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Floats, Ints, Singles
from lodeflow.cluster.merges import root_of
from lodeflow.cluster.tree import Tree
from lodeflow.compiling import inner, lean
from lodeflow.lanes import WIDTH, at_most, filled, first_lane, load, multiply_add

NO_CORES, MIXED = -1, -2
SPAN = 4 * WIDTH  # slots that are compared with a point at a time, a bit for each


class Reach(NamedTuple):
    """The squared radius. Wide tables have a float32 sketch too, which settles most pairs."""

    limit: float
    sketch: Singles | None  # like a tree's columns, in units of the radius
    surely: float  # a sketched square up to this is within the limit
    possibly: float  # and one above this is not


class Forest(NamedTuple):
    roots: Ints  # a lower slot of the same cluster, or the slot itself
    # Per node, a slot that all its core points are united with, which spares most pairs.
    witnesses: Ints


class Tally(NamedTuple):
    """The `values` of a slot's neighbours go into its total, until that reaches the goal."""

    values: Floats
    totals: Floats
    goal: float
    adds: bool  # or else keeps the greatest


@inner
def _within(columns: Floats, reach: Reach, slot: int, start: int, stop: int) -> Any:
    """A bit for each of up to SPAN slots from `start` that lies within reach of `slot`."""
    count, origin = min(stop - start, SPAN), np.uint64(slot)
    bits, doubtful = _sketched(reach.sketch, reach.surely, reach.possibly, origin, start)
    for shift in range(0, count if doubtful else 0, WIDTH):
        squares = filled(0.0)
        for column in range(len(columns)):
            gaps = (
                load(columns, column * columns.shape[1] + start + shift) - columns[column, origin]
            )
            squares = squares + gaps * gaps
        bits |= at_most(squares, reach.limit) << shift
    return bits if count == SPAN else bits & ((1 << count) - 1)


@inner
def _sketched(
    sketch: Singles | None, surely: float, possibly: float, slot: Any, start: int
) -> tuple[int, int]:
    """The bits of the slots that are surely within reach, and of those in doubt."""
    if sketch is None:
        return 0, -1
    one = two = three = four = filled(np.float32(0))
    for column in range(len(sketch)):
        offset, value = column * sketch.shape[1] + start, sketch[column, slot]
        one = _add_square(one, load(sketch, offset) - value)
        two = _add_square(two, load(sketch, offset + WIDTH) - value)
        three = _add_square(three, load(sketch, offset + 2 * WIDTH) - value)
        four = _add_square(four, load(sketch, offset + 3 * WIDTH) - value)
    bits = _bits(one, two, three, four, surely)
    return bits, _bits(one, two, three, four, possibly) & ~bits


@inner
def _add_square(total: Any, gaps: Any) -> Any:
    return multiply_add(gaps, gaps, total)


@inner
def _bits(one: Any, two: Any, three: Any, four: Any, limit: float) -> Any:
    low = at_most(one, limit) | at_most(two, limit) << WIDTH
    return low | (at_most(three, limit) | at_most(four, limit) << WIDTH) << 2 * WIDTH


@inner
def _box_gap(lows: Floats, highs: Floats, first: int, second: int) -> float:
    one, two, square = np.uint64(first), np.uint64(second), 0.0
    for column in range(lows.shape[1]):
        gap = max(lows[one, column] - highs[two, column], lows[two, column] - highs[one, column])
        square += max(gap, 0.0) * gap
    return square


@inner
def _point_gap(columns: Floats, lows: Floats, highs: Floats, slot: int, node: int) -> float:
    box, square = np.uint64(node), 0.0
    for column in range(len(columns)):
        value = columns[column, np.uint64(slot)]
        gap = value - min(max(value, lows[box, column]), highs[box, column])
        square += gap * gap
    return square


@inner
def _diameter(lows: Floats, highs: Floats, node: int) -> float:
    square = 0.0
    for column in range(lows.shape[1]):
        side = highs[node, column] - lows[node, column]
        square += side * side
    return square


@lean
def gather(tree: Tree, reach: Reach, tally: Tally, leaves: Ints, pending: Ints) -> None:
    """Tally the neighbours of the slots of these leaves. `pending` is room for a leaf's slots."""
    columns, _, firsts, stops, lows, highs, skips, parents = tree
    (values, totals, goal, adds), limit = tally, reach.limit
    for leaf in leaves:
        count, weight = 0, 0.0
        if adds and _diameter(lows, highs, leaf) <= limit:
            for slot in range(firsts[leaf], stops[leaf]):
                weight += values[slot]
        for slot in range(firsts[leaf], stops[leaf]):
            if adds and weight >= goal:  # the leaf's points are enough for each other
                totals[slot] = weight
            elif totals[slot] < goal:
                pending[count] = slot
                count += 1
        # Its own leaf first, and then the other child of each ancestor.
        searched, node, end = leaf, leaf, leaf + 1
        while count:
            if node == end:
                parent = parents[searched]
                if parent < 0:
                    break
                node = skips[searched] if searched == parent + 1 else parent + 1
                searched, end = parent, skips[node]
            if count > 1:
                gap = _box_gap(lows, highs, leaf, node)
            else:
                gap = _point_gap(columns, lows, highs, pending[0], node)
            if gap > limit:
                node = skips[node]
                continue
            if skips[node] == node + 1:
                waiting, stop = 0, stops[node]
                for place in range(count):
                    slot = pending[place]
                    total, start = totals[slot], firsts[node]
                    if _point_gap(columns, lows, highs, slot, node) > limit:
                        start = stop
                    while start < stop and total < goal:
                        bits = _within(columns, reach, slot, start, stop)
                        while bits and total < goal:
                            value = values[np.uint64(start + first_lane(bits))]
                            total = total + value if adds else max(total, value)
                            bits &= bits - 1
                        start += SPAN
                    totals[slot], pending[waiting] = total, slot
                    waiting += int(total < goal)
                count = waiting
            node += 1


@inner
def _leaf_witness(is_core: Bools, roots: Ints, first: int, stop: int) -> int:
    witness = NO_CORES
    for slot in range(first, stop):
        if is_core[slot]:
            root = root_of(roots, slot)
            if witness >= 0 and root != witness:
                return MIXED
            witness = root
    return witness


@inner
def _common_witness(roots: Ints, one: int, two: int) -> int:
    if one == NO_CORES or two == NO_CORES:
        return two if one == NO_CORES else one
    return one if min(one, two) >= 0 and root_of(roots, one) == root_of(roots, two) else MIXED


@lean
def connect(
    tree: Tree, reach: Reach, is_core: Bools, forest: Forest, pairs: Ints, stack: Ints
) -> None:
    """Unite the core points within the limit, between each pair of nodes or inside one node.

    A node is paired with itself before any other. `stack` is room for the pairs that wait.
    """
    columns, _, firsts, stops, lows, highs, skips, _ = tree
    (roots, witnesses), limit = forest, reach.limit
    for pair in range(len(pairs)):
        stack[0, 0], stack[0, 1], depth = pairs[pair, 0], pairs[pair, 1], 1
        while depth:
            depth -= 1
            one, two = stack[depth, 0], stack[depth, 1]
            if two < 0:  # all pairs under its children are done
                left, right = witnesses[one + 1], witnesses[skips[one + 1]]
                witnesses[one] = _common_witness(roots, left, right)
                continue
            if one == two and _diameter(lows, highs, one) <= limit:
                witness = NO_CORES
                for slot in range(firsts[one], stops[one]):
                    if is_core[slot]:
                        roots[slot] = witness = slot if witness < 0 else witness
                for node in range(one, skips[one]):
                    witnesses[node] = witness
                continue
            if one == two and skips[one] > one + 1:
                left, right = one + 1, skips[one + 1]
                for task in ((one, -1), (left, right), (right, right), (left, left)):
                    stack[depth, 0], stack[depth, 1] = task
                    depth += 1
                continue
            if one != two and (
                witnesses[one] == NO_CORES
                or witnesses[two] == NO_CORES
                or _common_witness(roots, witnesses[one], witnesses[two]) >= 0
                or _box_gap(lows, highs, one, two) > limit
            ):
                continue
            if stops[one] - firsts[one] < stops[two] - firsts[two]:
                one, two = two, one
            if skips[one] > one + 1:
                stack[depth, 0], stack[depth, 1] = one, -1
                depth += int(witnesses[one] == MIXED)
                for child in (skips[one + 1], one + 1):
                    stack[depth, 0], stack[depth, 1] = child, two
                    depth += 1
                continue

            if witnesses[two] == MIXED:
                one, two = two, one
            is_whole, stop = witnesses[two] >= 0, stops[two]
            for slot in range(firsts[one], stops[one]):
                if not is_core[slot] or _point_gap(columns, lows, highs, slot, two) > limit:
                    continue
                root, start = root_of(roots, slot), slot + 1 if one == two else firsts[two]
                while start < stop and not (is_whole and root == root_of(roots, witnesses[two])):
                    bits = _within(columns, reach, slot, start, stop)
                    while bits:
                        other = start + first_lane(bits)
                        bits &= bits - 1
                        if is_core[np.uint64(other)]:
                            other = root_of(roots, other)
                            roots[max(root, other)] = root = min(root, other)
                            bits *= int(not is_whole)
                    start += SPAN
                if is_whole and witnesses[one] >= 0 and root == root_of(roots, witnesses[two]):
                    break
            for leaf in (one, two):
                if witnesses[leaf] == MIXED:
                    witnesses[leaf] = _leaf_witness(is_core, roots, firsts[leaf], stops[leaf])


@lean
def adopt(roots: Ints, others: Ints) -> None:
    """Unite in `roots` all that is united in `others`."""
    for slot in range(len(roots)):
        if others[slot] != roots[slot]:
            one, two = root_of(roots, slot), root_of(roots, others[slot])
            roots[max(one, two)] = min(one, two)


@lean
def flatten(roots: Ints, firsts: Ints) -> None:
    """Point every slot at its root. A root's `firsts` becomes the least of its set's."""
    for slot in range(len(roots)):
        root = roots[slot] = roots[roots[slot]]
        firsts[root] = min(firsts[root], firsts[slot])
