"""Depth-first search for frequent itemsets.

Items are numbered by rising frequency. The baskets that hold an item are projected on the frequent
items after it, and inside that projection each item's baskets are a short bitset.
"""

from typing import Any, NamedTuple

import numpy as np

from lodeflow.arrays import Int32s, Ints
from lodeflow.compiling import allocating, empty, inner, zeros
from lodeflow.patterns.grouping import Groups
from lodeflow.patterns.search import Output
from lodeflow.patterns.tools import popcount, sort

BLOCK = 8  # items copied at a time; the baskets are followed by this much padding
LONGEST = 32  # an itemset of so many items has more subsets than any budget allows

# Measured costs, in intersections of one 64-bit word, of the two ways to find frequent pairs.
COST_OF_A_BITSET = 6
COST_OF_A_PAIR = 3
COST_OF_A_TAIL = 16


class Tails(NamedTuple):
    """What follows item `i` in each of its baskets: `spans[starts[i]:starts[i + 1]]`."""

    entries: Int32s  # basket after basket, each with its items in rising order
    starts: Ints
    spans: Int32s  # rows (first, stop) into `entries`


class Projection(NamedTuple):
    """Baskets over a local numbering of items."""

    baskets: Groups
    tokens: Int32s  # a local item's number in the whole data
    counts: Int32s


class Limits(NamedTuple):
    min_count: int
    max_length: int
    ancestors: Int32s  # as in a Vocabulary; an item never shares an itemset with one of them


@inner
def _are_related(ancestors: Int32s, one: int | np.int64, other: np.int64) -> bool:
    for place in range(ancestors.shape[1]):
        if ancestors[one, place] == other or ancestors[other, place] == one:
            return True
    return one == other


@allocating
def find_tails(baskets: Groups, counts: Int32s) -> Tails:
    """Index the baskets by item. `counts` says how many hold each."""
    starts = zeros(len(counts) + 2, np.int64)
    for item in range(len(counts)):
        starts[item + 2] = starts[item + 1] + counts[item]
    spans = empty((starts[-1], 2), np.int32)
    for basket in range(len(baskets.starts) - 1):
        stop = baskets.starts[basket + 1]
        for position in range(baskets.starts[basket], stop):
            cursor = np.uint32(baskets.members[position] + 1)
            spans[starts[cursor], 0], spans[starts[cursor], 1] = position + 1, stop
            starts[cursor] += 1
    return Tails(baskets.members, starts[:-1], spans)


@allocating
def mine_branches(tails: Tails, piece: tuple[int, int], limits: Limits, out: Output) -> int:
    """Write the trie of the itemsets whose rarest item is in the range `piece`."""
    work = zeros((3, len(tails.starts)), np.int32)
    written = 0
    for item in range(piece[0], piece[1]):
        if written == len(out.rows) or out.halt[0]:
            return -1
        spans = tails.spans[tails.starts[item] : tails.starts[item + 1]]
        out.rows[written, 0], out.rows[written, 1], out.rows[written, 2] = 1, item, len(spans)
        written += 1
        if limits.max_length > 1:
            projection = project(tails.entries, spans, item, limits, work)
            written = _mine_projection(projection, limits, out, written)
        if written < 0:
            break
    return written


@inner
def project(entries: Int32s, spans: Int32s, root: int, limits: Limits, work: Int32s) -> Projection:
    """Keep the items of `spans` that are frequent with the item `root`.

    The first two rows of `work` are zeros between calls, and the third lends the tokens.
    """
    min_count, _, ancestors = limits
    tally, local_number, found = work[0], work[1], work[2]
    starts = zeros(len(spans) + 1, np.int64)
    for basket in range(len(spans)):
        starts[basket + 1] = starts[basket] + spans[basket, 1] - spans[basket, 0]
    # Gathered in whole blocks and then scanned flat, because a loop per basket would spend most
    # of its time on mispredicting where the basket ends.
    total = starts[-1]
    members = empty(total + BLOCK, np.int32)
    for basket in range(len(spans)):
        source, target = np.uint64(spans[basket, 0]), np.uint64(starts[basket])
        while True:
            for step in range(np.uint64(BLOCK)):
                members[target + step] = entries[source + step]
            source += np.uint64(BLOCK)
            target += np.uint64(BLOCK)
            if target >= np.uint64(starts[basket + 1]):
                break

    frequent = 0
    for position in range(total):
        item = np.uint32(members[position])
        tally[item] += 1
        if tally[item] == min_count and not _are_related(ancestors, root, np.int64(item)):
            found[frequent] = item
            frequent += 1
    tokens = found[:frequent]
    sort(tokens)
    counts = empty(frequent, np.int32)
    for local in range(frequent):
        counts[local] = tally[tokens[local]]
        local_number[tokens[local]] = local + 1

    kept_before = empty(total + 1, np.int32)
    kept = kept_before[0] = 0
    for position in range(total):
        item = np.uint32(members[position])
        tally[item] = 0
        number = local_number[item]
        members[np.uint64(kept)] = number - 1
        kept += number != 0
        kept_before[position + 1] = kept
    for token in tokens:
        local_number[token] = 0
    baskets = 0
    for basket in range(len(spans)):
        end = kept_before[starts[basket + 1]]
        starts[baskets + 1] = end
        baskets += end > starts[baskets]
    return Projection(Groups(starts[: baskets + 1], members[:kept]), tokens, counts)


@inner
def _screen(tails: Tails, item: int, min_count: int, together: Int32s, hopeful: Ints) -> Any:
    """List in `hopeful` the later items that are frequent with `item`, and return how many."""
    entries, starts, spans = tails
    for span in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
        for position in range(np.uint64(spans[span, 0]), np.uint64(spans[span, 1])):
            together[np.uint32(entries[position])] += 1
    found = np.uint64(0)
    for later in range(np.uint64(item + 1), np.uint64(len(together))):
        hopeful[found] = later
        found += np.uint64(together[later] >= min_count)
        together[later] = 0
    return np.int64(found)


@inner
def _mine_projection(projection: Projection, limits: Limits, out: Output, written: int) -> int:
    """Write every frequent subset of the projection's items, as extensions of one item."""
    starts, members = projection.baskets
    rows, halt = out
    has_levels = limits.ancestors.shape[1] > 0
    items = len(projection.tokens)
    levels = min(items, limits.max_length - 1, LONGEST)
    baskets = len(starts) - 1 if levels > 1 else 0
    words = (baskets + 63) // 64

    # A stack of slots, each an extension of the current itemset or of one of its prefixes.
    bits = empty(levels * items * words, np.uint64)
    tokens = empty(levels * items, np.int32)
    counts = empty(levels * items, np.int32)
    for item in range(items):
        tokens[item], counts[item] = projection.tokens[item], projection.counts[item]
    for place in range(items * words):
        bits[place] = 0
    pairs, opens = 0, zeros(len(members) + 1, np.uint8)
    for basket in range(baskets):
        size = starts[basket + 1] - starts[basket]
        pairs += size * size // 2
        opens[starts[basket + 1]] = 1
    basket = 0
    for position in range(len(members) if baskets else 0):
        basket += opens[position]
        bits[np.uint64(members[position] * words + (basket >> 6))] |= np.uint64(1) << np.uint64(
            basket & 63
        )

    # Where most pairs are rare, counting them in the baskets beats intersecting all bitsets.
    by_bitsets = items * items // 2 * (words + COST_OF_A_BITSET)
    is_sparse = levels > 1 and pairs * COST_OF_A_PAIR + len(members) * COST_OF_A_TAIL < by_bitsets
    tails = find_tails(Groups(starts[: len(starts) * is_sparse], members), projection.counts)
    together, hopeful = zeros(items, np.int32), empty(items + 1, np.int64)

    # Per level: the next slot, the end of the level's slots, and the count of their common prefix.
    frames = empty((LONGEST + 1, 3), np.int64)
    level, slot, stop, prefix_count = 0, 0, items, 0
    while slot < stop or level > 0:
        if slot == stop:
            level -= 1
            slot, stop, prefix_count = frames[level, 0], frames[level, 1], frames[level, 2]
            continue
        if written == len(rows) or halt[0] or level == LONGEST - 2:
            return -1
        chosen, count = slot, counts[slot]
        rows[written, 0], rows[written, 1], rows[written, 2] = level + 2, tokens[chosen], count
        written += 1
        slot += 1
        if slot == stop or level + 1 == levels:
            continue

        frames[level, 0], frames[level, 1], frames[level, 2] = slot, stop, prefix_count
        level += 1
        if count == prefix_count and not has_levels:
            continue  # The item costs its prefix no basket, so it has the same extensions.
        # The Apriori property: only a frequent sibling can extend this itemset.
        screened, candidates = is_sparse and level == 1, stop - slot
        if screened:
            candidates = _screen(tails, chosen, limits.min_count, together, hopeful)
        child, own = stop, np.uint64(chosen * words)
        for candidate in range(candidates):
            sibling = hopeful[candidate] if screened else slot + candidate
            if has_levels and _are_related(
                limits.ancestors, np.int64(tokens[chosen]), np.int64(tokens[sibling])
            ):
                continue
            shared, other, new = 0, np.uint64(sibling * words), np.uint64(child * words)
            for word in range(np.uint64(words)):
                common = bits[own + word] & bits[other + word]
                bits[new + word] = common
                shared += popcount(common)
            tokens[child], counts[child] = tokens[sibling], shared
            child += shared >= limits.min_count
        slot, stop, prefix_count = stop, child, count
    return written
