"""Counting given itemsets in baskets: in each band of basket size, and with their revenue."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.compiling import allocating, empty, zeros
from lodeflow.patterns.itemset_kernel import Tails
from lodeflow.patterns.tools import popcount


class Ledger(NamedTuple):
    """Baskets in order of band, and what to add their counts to."""

    band_ends: Ints  # where each band ends in the entries of the Tails
    amounts: Ints  # of each entry; empty if revenue is not wanted
    rows: Int32s  # each node's row in `counts`, or -1
    counts: Int32s  # a column per band
    priced: Bools  # the nodes whose revenue is wanted
    revenue: Ints


@allocating
def count_branches(tails: Tails, nodes: Int32s, bounds: Ints, ledger: Ledger, halt: Bools) -> None:
    """Count the branches of a trie that lie between consecutive `bounds`."""
    entries, bands = tails.entries, len(ledger.band_ends)
    local = zeros(len(tails.starts), np.uint32)  # row 0 takes the items that a branch lacks
    ends = empty(bands, np.int64)
    for branch in range(len(bounds) - 1):
        first, stop = bounds[branch], bounds[branch + 1]
        items = deepest = 0
        for node in range(first, stop):
            deepest = max(deepest, nodes[node, 0])
            if not local[nodes[node, 1]]:
                items += 1
                local[nodes[node, 1]] = items

        spans = tails.spans[tails.starts[nodes[first, 1]] : tails.starts[nodes[first, 1] + 1]]
        words = len(spans) // 64 + 1
        bits = zeros((items + 1, words), np.uint64)
        amounts = empty((items + 1, len(spans) if len(ledger.amounts) else 0), np.int64)
        for basket in range(len(spans)):
            bit, column = np.uint64(1) << np.uint64(basket & 63), np.uint64(basket >> 6)
            start = np.uint64(spans[basket, 0] - 1)
            end = np.uint64(spans[basket, 1] if items > 1 else spans[basket, 0])
            for position in range(start, end):
                bits[local[np.uint32(entries[position])], column] |= bit
            for position in range(start, end if len(ledger.amounts) else start):
                amounts[local[np.uint32(entries[position])], basket] = ledger.amounts[position]
        basket = 0
        for band in range(bands):
            while basket < len(spans) and spans[basket, 0] <= ledger.band_ends[band]:
                basket += 1
            ends[band] = basket

        held = empty((deepest + 1, words), np.uint64)
        for word in range(words):
            held[0, word] = ~np.uint64(0)
        before = zeros(words + 1, np.int64)
        path = empty(deepest + 1, np.uint32)
        for node in range(first, stop):
            depth, row = nodes[node, 0], ledger.rows[node]
            item = path[depth] = local[nodes[node, 1]]
            for word in range(words):
                held[depth, word] = held[depth - 1, word] & bits[item, word]
                before[word + 1] = before[word] + popcount(held[depth, word])
            if halt[0]:
                return
            counted = 0
            for band in range(bands if row >= 0 else 0):
                column = np.uint64(ends[band] >> 6)
                below = (np.uint64(1) << np.uint64(ends[band] & 63)) - np.uint64(1)
                so_far = before[column] + popcount(held[depth, column] & below)
                ledger.counts[row, band] += so_far - counted
                counted = so_far
            for word in range(words if len(ledger.amounts) and ledger.priced[node] else 0):
                rest = held[depth, word]
                while rest:
                    basket = 64 * word + popcount(~rest & (rest - np.uint64(1)))
                    rest &= rest - np.uint64(1)
                    for place in range(1, depth + 1):
                        ledger.revenue[node] += amounts[path[place], basket]
        for node in range(first, stop):
            local[nodes[node, 1]] = 0
