"""Depth-first search for frequent itemsets.

Items are numbered by rising frequency. The baskets that hold a prefix are projected on the items
after it. A sparse projection is projected again; a dense one becomes short bitsets.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

from lodeflow.patterns.arrays import Int32s, Int64s
from lodeflow.patterns.search import Output

END = -1  # closes each basket in `entries`

# Measured costs, in intersections of one 64-bit word, that choose between the two forms.
COST_OF_A_BITSET_PAIR = 4
COST_OF_AN_ENTRY_PAIR = 4
COST_OF_AN_ENTRY = 20
COST_OF_A_PROJECTION = 400


class Projection(NamedTuple):
    """Baskets over a local numbering of items."""

    entries: Int32s  # each basket's items in rising order, then END
    tokens: Int32s  # a local item's number in the whole data
    counts: Int32s  # how many baskets hold a local item


class Occurrences(NamedTuple):
    """Item `i` stands at `positions[starts[i]:starts[i + 1]]` of a projection's entries."""

    starts: Int64s
    positions: Int32s


class Limits(NamedTuple):
    min_count: int
    max_length: int


if TYPE_CHECKING:

    def _popcount(word: np.uint64) -> int: ...

else:

    @intrinsic
    def _popcount(_context: Any, _word: Any) -> Any:
        return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@njit(nogil=True, cache=True)
def locate(projection: Projection) -> Occurrences:
    """Find where each item stands."""
    starts = np.zeros(len(projection.counts) + 2, np.int64)
    for item in range(len(projection.counts)):
        starts[item + 2] = starts[item + 1] + projection.counts[item]
    positions = np.empty(starts[-1], np.int32)
    for position in range(len(projection.entries)):
        item = projection.entries[position]
        if item != END:
            positions[starts[item + 1]] = position
            starts[item + 1] += 1
    return Occurrences(starts, positions)


@njit(nogil=True, cache=True)
def mine_branches(
    baskets: Projection, located: Occurrences, piece: tuple[int, int], limits: Limits, out: Output
) -> int:
    """Write the trie of the itemsets whose rarest item is in the range `piece`."""
    tally = np.zeros(len(baskets.tokens), np.int32)
    scratch = np.empty(len(baskets.tokens) + 1, np.int32)
    written = 0
    pending = [(baskets, located, piece[0], piece[1], 1)]
    while pending:
        parent, occurrences, item, stop, depth = pending.pop()
        if item + 1 < stop:
            pending.append((parent, occurrences, item + 1, stop, depth))
        if written == len(out.rows) or out.halt[0]:
            return -1
        out.rows[written, 0] = depth
        out.rows[written, 1] = parent.tokens[item]
        out.rows[written, 2] = parent.counts[item]
        written += 1
        if depth == limits.max_length:
            continue

        positions = occurrences.positions[occurrences.starts[item] : occurrences.starts[item + 1]]
        needs_baskets = depth + 1 < limits.max_length
        child, basket_count, pairs = _project(
            parent, positions, limits.min_count, needs_baskets, tally, scratch
        )
        items = len(child.tokens)
        if items == 0:
            continue
        words = (basket_count + 63) // 64
        as_bitsets = items * (items - 1) // 2 * (words + COST_OF_A_BITSET_PAIR)
        as_entries = (
            pairs * COST_OF_AN_ENTRY_PAIR
            + len(child.entries) * COST_OF_AN_ENTRY
            + items * COST_OF_A_PROJECTION
        )
        if needs_baskets and as_entries < as_bitsets:
            pending.append((child, locate(child), 0, items, depth + 1))
        else:
            written = _mine_bitsets(child, words, depth + 1, limits, out, written)
            if written < 0:
                return -1
    return written


@njit(nogil=True, cache=True)
def _project(
    parent: Projection,
    positions: Int32s,
    min_count: int,
    needs_baskets: bool,
    tally: Int32s,
    scratch: Int32s,
) -> tuple[Projection, int, int]:
    """Keep the frequent items that follow `positions`. Also count the baskets and item pairs.

    `tally` is all zeros before and after.
    """
    entries = parent.entries
    touched = 0
    for start in positions:
        position = np.uint64(start + 1)
        while entries[position] != END:
            item = np.uint32(entries[position])
            scratch[touched] = item
            touched += tally[item] == 0
            tally[item] += 1
            position += np.uint64(1)
    frequent = 0
    for candidate in scratch[:touched]:
        if tally[candidate] >= min_count:
            scratch[frequent] = candidate
            frequent += 1
        else:
            tally[candidate] = 0
    kept = scratch[:frequent]
    kept.sort()

    tokens = np.empty(frequent, np.int32)
    counts = np.empty(frequent, np.int32)
    room = len(positions) + 1
    for local in range(frequent):
        tokens[local] = parent.tokens[kept[local]]
        counts[local] = tally[kept[local]]
        room += counts[local]
        tally[kept[local]] = local + 1

    needs_baskets = needs_baskets and frequent > 1
    projected = np.empty(room if needs_baskets else 0, np.int32)
    filled = basket_count = pairs = 0
    for start in positions[: len(positions) if needs_baskets else 0]:
        opened = filled
        position = np.uint64(start + 1)
        while entries[position] != END:
            item = np.uint32(entries[position])
            projected[filled] = tally[item] - 1
            filled += tally[item] != 0
            position += np.uint64(1)
        size = filled - opened
        projected[filled] = END
        filled += size > 0
        basket_count += size > 0
        pairs += size * (size - 1) // 2
    for candidate in kept:
        tally[candidate] = 0
    return Projection(projected[:filled], tokens, counts), basket_count, pairs


@njit(nogil=True, cache=True)
def _mine_bitsets(
    baskets: Projection, words: int, depth: int, limits: Limits, out: Output, written: int
) -> int:
    """Write every frequent subset of the projection's items, the single ones at `depth`."""
    items = len(baskets.tokens)
    # An itemset of 32 items has more subsets than any budget allows.
    levels = min(items, limits.max_length - depth + 1, 32)
    bits = np.empty((levels, items, words), np.uint64)
    tokens = np.empty((levels, items), np.int32)
    counts = np.empty((levels, items), np.int32)
    sizes = np.empty(levels, np.int64)
    cursors = np.zeros(levels, np.int64)

    sizes[0] = items
    for item in range(items):
        tokens[0, item] = baskets.tokens[item]
        counts[0, item] = baskets.counts[item]
        for word in range(words):
            bits[0, item, word] = 0
    basket = 0
    for item in baskets.entries:
        if item == END:
            basket += 1
        else:
            bits[0, item, basket >> 6] |= np.uint64(1) << np.uint64(basket & 63)

    rows, halt = out
    level = 0
    while level >= 0:
        item = cursors[level]
        if item == sizes[level]:
            level -= 1
            continue
        cursors[level] += 1
        if written == len(rows) or halt[0] or level == 31:
            return -1
        rows[written, 0] = depth + level
        rows[written, 1] = tokens[level, item]
        rows[written, 2] = counts[level, item]
        written += 1
        if level + 1 == levels:
            continue

        # The Apriori property: only a frequent sibling can extend this itemset.
        children = 0
        for sibling in range(item + 1, sizes[level]):
            count = 0
            for word in range(words):
                both = bits[level, item, word] & bits[level, sibling, word]
                bits[level + 1, children, word] = both
                count += _popcount(both)
            tokens[level + 1, children] = tokens[level, sibling]
            counts[level + 1, children] = count
            children += count >= limits.min_count
        level += 1
        sizes[level] = children
        cursors[level] = 0
    return written
