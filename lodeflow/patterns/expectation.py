"""How many baskets would hold both sides of a rule, if only their sizes tied items together.

Within a band of size the sides are taken as independent, less the room that each takes from the
other: Hájek's approximation for samples of a fixed size.
"""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Int32s
from lodeflow.compiling import lean
from lodeflow.patterns.baskets import BAND_LIMITS, Tally
from lodeflow.patterns.lattice import ROOT
from lodeflow.patterns.rules import LEFT, RIGHT, Rules
from lodeflow.patterns.runs import runs_of
from lodeflow.sharing import share


class Crowding(NamedTuple):
    """The last axis of each is the band."""

    absence: Floats  # for each token, the share of baskets without it
    tightness: Floats  # 1 over the sum of all items' variances
    # Bounds on the factor, by the lengths of the two sides. The lower is exact for rare items, and
    # the upper is 0 where a basket cannot hold both sides.
    least: Floats
    most: Floats


def expected_counts(rules: Rules, tally: Tally) -> Floats:
    """`tally` has, by band, the rules' sides and all single items."""
    shares = 1 / np.maximum(tally.band_sizes, 1)
    crowding = _crowding(rules, tally, shares)
    expected = np.empty(len(rules.splits))

    def fill(rows: slice) -> None:
        _expect(
            (rules.links.nodes, rules.links.parents),
            rules.splits[rows],
            (tally.rows, tally.counts, shares),
            crowding,
            np.empty((3, len(shares))),
            expected[rows],
        )

    share(fill, runs_of(len(expected)))
    return expected


def _crowding(rules: Rules, tally: Tally, shares: Floats) -> Crowding:
    presence = tally.counts[tally.rows[rules.links.roots[rules.links.roots >= 0]]] * shares
    sizes = np.append(BAND_LIMITS, 2.0**31)[: len(shares)]
    lengths = np.arange(rules.links.deepest + 1)
    left, taken = lengths[:, None, None], lengths[None, :-1, None]
    steps = np.maximum(sizes - left - taken, 0) / np.maximum(sizes - taken, 1)
    least = np.concatenate([np.ones_like(left * sizes), steps.cumprod(axis=1)], axis=1)
    if rules.itemsets.vocabulary.ancestors.size:  # an ancestor takes no room of its own
        least = np.ones_like(least)
    tightness = 1 / np.maximum(sizes - (presence**2).sum(axis=0), 1e-9)
    return Crowding(1 - presence, tightness, least, (least > 0).astype(np.float64))


@lean
def _expect(
    trie: tuple[Int32s, Int32s],
    splits: Int32s,
    bands: tuple[Int32s, Int32s, Floats],
    crowding: Crowding,
    unusual: Floats,
    expected: Floats,
) -> None:
    rows, counts, shares = bands
    nodes, parents = trie
    absence, tightness, least, most = crowding
    for rule in range(len(splits)):
        for side in (LEFT, RIGHT):
            for band in range(len(shares)):
                unusual[side, band] = 0
            node = splits[rule, side]
            while node != ROOT:
                token, node = np.uint32(nodes[node, 1]), parents[node]
                for band in range(len(shares)):
                    unusual[side, band] += absence[token, band]
        left, right = np.uint32(splits[rule, LEFT]), np.uint32(splits[rule, RIGHT])
        left_row, right_row = np.uint32(rows[left]), np.uint32(rows[right])
        left_length, right_length = np.uint32(nodes[left, 0]), np.uint32(nodes[right, 0])
        total = 0.0
        for band in range(len(shares)):
            room = 1 - unusual[LEFT, band] * unusual[RIGHT, band] * tightness[band]
            room = min(
                max(room, least[left_length, right_length, band]),
                most[left_length, right_length, band],
            )
            total += room * shares[band] * counts[left_row, band] * counts[right_row, band]
        expected[rule] = total
