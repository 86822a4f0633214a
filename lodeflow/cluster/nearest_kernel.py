"""Nearest clusters in a k-d tree, for Ward's and single linkage.

The cost of joining two slots is their squared distance over the sum of their `lightness`. With
one over a cluster's size for that, it is Ward's increase in squared error.
"""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.cluster.tree import Tree
from lodeflow.compiling import lean
from lodeflow.lanes import WIDTH, at_most, filled, first_lane, lane_of, load, multiply_add


class Field(NamedTuple):
    """The clusters in a tree's slots. Slots of one group are no neighbours to each other."""

    lightness: Floats  # padded
    groups: Ints
    node_lightness: Floats  # the greatest in each node
    node_groups: Ints  # the one that all of a node's slots share, or -1
    leaves: Ints  # the leaf of each slot


class Neighbours(NamedTuple):
    nearest: Ints  # -1 where unknown
    costs: Floats  # where the nearest is unknown, a lower bound


class Chain(NamedTuple):
    slots: Ints
    ceilings: Floats
    is_chained: Bools

    @classmethod
    def empty(cls, count: int) -> "Chain":
        return cls(np.zeros(count, np.int64), np.empty(count), np.zeros(count, np.bool_))


def survey(tree: Tree, lightness: Floats, groups: Ints) -> Field:
    nodes = len(tree.skips)
    field = Field(lightness, groups, np.zeros(nodes), np.empty(nodes, "i8"), np.empty_like(groups))
    _survey(tree.firsts, tree.stops, tree.skips, field)
    return field


@lean
def _survey(firsts: Ints, stops: Ints, skips: Ints, field: Field) -> None:
    lightness, groups, node_lightness, node_groups, leaves = field
    for node in range(len(skips) - 1, -1, -1):
        if skips[node] == node + 1:
            node_groups[node] = groups[firsts[node]]
            for slot in range(firsts[node], stops[node]):
                leaves[slot] = node
                node_lightness[node] = max(node_lightness[node], lightness[slot])
                if groups[slot] != node_groups[node]:
                    node_groups[node] = -1
        else:
            left, right = node + 1, skips[node + 1]
            node_lightness[node] = max(node_lightness[left], node_lightness[right])
            node_groups[node] = node_groups[left] if node_groups[left] == node_groups[right] else -1


@lean
def find_nearest(
    tree: Tree, field: Field, known: Neighbours, ceilings: Floats, first: int, stop: int
) -> None:
    """Fill in the unknown neighbours of these slots, where they undercut their group's ceiling."""
    columns, _, firsts, stops, lows, highs, skips, parents = tree
    lightness, groups, node_lightness, node_groups, leaves = field
    width, stride = columns.shape
    for slot in range(first, stop):
        group = groups[slot]
        if known.nearest[slot] >= 0 or known.costs[slot] >= ceilings[group]:
            continue
        nearest, best, own = -1, ceilings[group], lightness[slot]
        origin = np.uint64(slot)
        # Its own leaf first, and then the other child of each ancestor.
        searched = leaves[slot]
        node, end = searched, searched + 1
        while True:
            while node < end:
                here, gap = np.uint64(node), 0.0
                for column in range(width):
                    value = columns[column, origin]
                    step = value - min(max(value, lows[here, column]), highs[here, column])
                    gap += step * step
                if gap >= best * (own + node_lightness[here]) or node_groups[here] == group:
                    node = skips[here]
                    continue
                node += 1
                start = firsts[here] if skips[here] == node else stops[here]
                while start < stops[here]:
                    squares = filled(0.0)
                    for column in range(width):
                        gaps = load(columns, column * stride + start) - columns[column, origin]
                        squares = multiply_add(gaps, gaps, squares)
                    bits = at_most(squares, (load(lightness, start) + own) * best)
                    while bits:
                        lane = first_lane(bits)
                        bits &= bits - 1
                        cost = lane_of(squares, lane) / (own + lightness[start + lane])
                        if cost < best and groups[start + lane] != group:
                            nearest, best = start + lane, cost
                    start += WIDTH
            parent = parents[searched]
            if parent < 0:
                break
            node = skips[searched] if searched == parent + 1 else parent + 1
            searched, end = parent, skips[node]
        known.nearest[slot], known.costs[slot], ceilings[group] = nearest, best, best


@lean
def reciprocal_pairs(known: Neighbours, is_taken: Bools, pairs: Ints) -> int:
    """List disjoint pairs in which neither has a nearer neighbour. Returns how many."""
    (nearest, costs), count = known, 0
    for slot in range(len(nearest)):
        other = nearest[slot]
        is_mutual = nearest[other] == slot or costs[other] >= costs[slot]
        if is_mutual and not is_taken[slot] and not is_taken[other]:
            is_taken[slot] = is_taken[other] = True
            pairs[count, 0], pairs[count, 1] = slot, other
            count += 1
    return count


@lean
def follow_chains(
    tree: Tree, field: Field, known: Neighbours, room: Chain, pairs: Ints, costs: Floats
) -> None:
    """Fill `pairs` and `costs` with Ward's merges, found one by one along chains of neighbours.

    A merged cluster takes the first's slot, whose boxes grow to hold it. The second goes infinite.
    """
    columns, lightness = tree.columns, field.lightness
    chain, ceilings, is_chained = room
    length = count = 0
    while count < len(costs):
        length = max(length, 1)
        slot, before = chain[length - 1], chain[max(length - 2, 0)]
        ceilings[slot] = known.costs[before] if length > 1 else np.inf
        known.nearest[slot], known.costs[slot], is_chained[slot] = -1, -1.0, True
        find_nearest(tree, field, known, ceilings, slot, slot + 1)
        other = known.nearest[slot]
        # Only rounding can lead a chain back into itself.
        if other >= 0 and not is_chained[other]:
            chain[length] = other
            length += 1
            continue
        is_chained[before] = is_chained[slot] = False
        pairs[count, 0], pairs[count, 1], costs[count] = before, slot, known.costs[before]
        count, length = count + 1, length - 2
        share = lightness[before] / (lightness[before] + lightness[slot])
        lightness[before] = share * lightness[slot]
        for column in range(len(columns)):
            value = columns[column, before]
            value += share * (columns[column, slot] - value)
            columns[column, before], columns[column, slot] = value, np.inf
            node = field.leaves[before]
            while node >= 0 and not tree.lows[node, column] <= value <= tree.highs[node, column]:
                tree.lows[node, column] = min(tree.lows[node, column], value)
                tree.highs[node, column] = max(tree.highs[node, column], value)
                node = tree.parents[node]
