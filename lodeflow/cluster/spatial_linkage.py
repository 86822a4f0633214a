"""Ward's and single linkage of distinct points, in linear memory."""

from itertools import pairwise

import numpy as np

from lodeflow import progress
from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import nearest_kernel as kernel
from lodeflow.cluster.merges import Merges, joined, unite
from lodeflow.cluster.tree import Tree, build_tree, padded
from lodeflow.sharing import share

SLOTS_IN_A_PIECE = 1_500
MOST_PIECES = 16
FEW_CELLS = 2_000  # for which a round's set-up costs more than its search
POOR_ROUND = 0.02  # merges per cluster, below which a round did not pay for its tree


def ward(points: Floats, sizes: Floats) -> Merges:
    """In rounds, merge all clusters that are each other's nearest.

    A merge brings no cluster nearer to a third, so the other clusters keep their neighbours.
    """
    centres = points - np.median(points[:: len(points) // 64 + 1], axis=0)
    lightness, members = 1 / sizes, np.arange(len(points))
    nearest, costs = np.full(len(points), -1), np.zeros(len(points))
    found: list[Merges] = []
    is_stalled = False
    while (count := len(members)) > 1:
        progress.report("merging", len(points) - count, len(points))
        tree = build_tree(centres)
        members, slots = members[tree.rows], _places(tree.rows, count)
        known = kernel.Neighbours(slots[nearest[tree.rows]], costs[tree.rows])
        field = kernel.survey(tree, padded(lightness[tree.rows], 1), np.arange(count))
        if is_stalled or centres.size <= FEW_CELLS:
            merges = count - 1 if centres.size <= FEW_CELLS else count // 3
            pairs, paid = np.empty((merges, 2), np.int64), np.empty(merges)
            kernel.follow_chains(tree, field, known, kernel.Chain.empty(count), pairs, paid)
            known.nearest[:] = -1
        else:
            _search(tree, field, known, np.full(count, np.inf), is_shared=True)
            pairs = np.empty((count // 2, 2), np.int64)
            pairs = pairs[: kernel.reciprocal_pairs(known, np.zeros(count, np.bool_), pairs)]
            paid = known.costs[pairs[:, 0]]
            _merge(tree.columns, field.lightness, *pairs.T)
        found.append(Merges(members[pairs], np.sqrt(2 * paid)))
        is_stalled = len(pairs) < POOR_ROUND * count

        left = np.delete(np.arange(count), pairs[:, 1])
        slots = _places(left, count)
        slots[pairs[:, 0]] = known.nearest[pairs[:, 0]] = -1
        centres, lightness, members = tree.columns[:, left].T, field.lightness[left], members[left]
        nearest = slots[known.nearest[left]]
        costs = known.costs[left] * (nearest >= 0)
    return joined(found)


def single(points: Floats) -> Merges:
    """Boruvka's minimum spanning tree: in rounds, each component takes its shortest edge out."""
    count, tree = len(points), build_tree(points)
    halves, groups = padded(np.full(count, 0.5), 0.5), np.arange(count)
    known = kernel.Neighbours(np.full(count, -1), np.zeros(count))
    found: list[Merges] = []
    while (done := sum(len(merges.pairs) for merges in found)) < count - 1:
        progress.report("merging", done, count)
        known.nearest[groups[known.nearest] == groups] = -1
        field = kernel.survey(tree, halves, groups)
        _search(tree, field, known, _cheapest(groups, known), is_shared=not found)
        is_best = (known.costs == _cheapest(groups, known)[groups]) & (known.nearest >= 0)
        chosen = np.full(count, -1)
        chosen[groups[is_best]] = np.flatnonzero(is_best)
        slots = chosen[chosen >= 0]
        pairs = np.column_stack([slots, known.nearest[slots]])
        is_new = np.empty(len(pairs), np.bool_)  # tied edges may close a cycle
        unite(groups, pairs, is_new)
        found.append(Merges(tree.rows[pairs[is_new]], np.sqrt(known.costs[slots[is_new]])))
    return joined(found)


def _search(
    tree: Tree, field: kernel.Field, known: kernel.Neighbours, ceilings: Floats, *, is_shared: bool
) -> None:
    """Pieces depend on the data alone, since which of two tied edges wins depends on them."""
    count = len(tree.rows)
    pieces = min(count * len(tree.columns) // (2 * SLOTS_IN_A_PIECE) + 1, MOST_PIECES)

    def search(bounds: tuple[int, int]) -> None:
        kernel.find_nearest(tree, field, known, ceilings if is_shared else ceilings.copy(), *bounds)

    bounds = pairwise(count * piece // pieces for piece in range(pieces + 1))
    share(search, bounds)


def _cheapest(groups: Ints, known: kernel.Neighbours) -> Floats:
    least = np.full(len(groups), np.inf)
    np.minimum.at(least, groups, np.where(known.nearest >= 0, known.costs, np.inf))
    return least


def _places(chosen: Ints, count: int) -> Ints:
    """The place among `chosen` of each of `range(count)`; -1 for the others, and for -1."""
    places = np.full(count + 1, -1)
    places[chosen] = np.arange(len(chosen))
    return places


def _merge(columns: Floats, lightness: Floats, kept: Ints, gone: Ints) -> None:
    share = lightness[kept] / (lightness[kept] + lightness[gone])
    columns[:, kept] += share * (columns[:, gone] - columns[:, kept])
    lightness[kept] = share * lightness[gone]
