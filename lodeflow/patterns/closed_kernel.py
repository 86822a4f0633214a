"""Closed and maximal itemsets, found without listing their subsets.

An itemset takes in at once every later item that costs it no basket. If an earlier item costs it
none, the same closed set lies in another branch, and this one ends.
"""

import numpy as np

from lodeflow.arrays import Ints
from lodeflow.compiling import allocating, empty, inner, zeros
from lodeflow.patterns.grouping import Groups
from lodeflow.patterns.itemset_kernel import Limits, Projection, project
from lodeflow.patterns.search import Output
from lodeflow.patterns.tools import popcount

FIRST, NEXT, STOP, LENGTH = range(4)


@allocating
def mine_closed(
    index: tuple[Groups, Groups, Ints],
    piece: tuple[int, int],
    limits: Limits,
    maximal: bool,
    out: Output,
) -> int:
    """Write the results whose first token is in the range `piece`.

    `index` has each basket's tokens, each item's baskets, and each token's item.
    """
    baskets, holders, codes = index
    work, written = zeros((3, len(codes) + 1), np.int32), 0
    for token in range(piece[0], piece[1]):
        own = holders.members[holders.starts[codes[token]] : holders.starts[codes[token] + 1]]
        spans = empty((len(own), 2), np.int32)
        for row in range(len(own)):
            spans[row, 0], spans[row, 1] = baskets.starts[own[row]], baskets.starts[own[row] + 1]
        projection = project(baskets.members, spans, token, limits, work)
        rest = Output(out.rows[written:], out.halt)
        more = _mine_projection(projection, (token, len(own)), limits, maximal, rest)
        if more < 0:
            return more
        written += more
    return written


@inner
def _mine_projection(
    projection: Projection, root: tuple[int, int], limits: Limits, maximal: bool, out: Output
) -> int:
    """Write the results whose first item is `root`, a (token, count), as a trie.

    `projection` holds that item's whole baskets. Nodes on the way to a result have a count of 0.
    """
    starts, members = projection.baskets
    rows, halt = out
    items, words = len(projection.tokens), (len(starts) + 62) // 64
    # A stack of slots. Each level lists the items that are frequent with its itemset: first the
    # earlier ones, which only rule results out, and from `later` on those that may be added.
    bits = zeros((2 * items, words), np.uint64)
    slots = empty((2 * items, 2), np.int64)  # token and count
    for basket in range(len(starts) - 1):
        for position in range(starts[basket], starts[basket + 1]):
            bits[members[position], basket >> 6] |= np.uint64(1) << np.uint64(basket & 63)
    first, later, stop = 0, 0, items
    for item in range(items):
        slots[item, 0], slots[item, 1] = projection.tokens[item], projection.counts[item]
        later += projection.tokens[item] < root[0]

    frames = empty((items + 1, 4), np.int64)
    path = empty(items + 1, np.int64)
    common = empty(words, np.uint64)
    path[0], count = root
    length, level, written, written_length = 1, -1, 0, 0
    while True:
        is_new = True
        for slot in range(first, later):
            is_new &= slots[slot, 1] < count
        kept = later
        for slot in range(later, stop):
            if slots[slot, 1] == count:
                path[length] = slots[slot, 0]
                length += 1
            else:
                slots[kept, 0], slots[kept, 1] = slots[slot, 0], slots[slot, 1]
                for word in range(words):
                    bits[kept, word] = bits[slot, word]
                kept += 1
        stop = kept

        is_result = is_new and (not maximal or first == stop)
        if is_new and maximal and later < stop:
            # If all that may be added fits in at once, nothing smaller can be maximal.
            total = 0
            for word in range(words):
                common[word] = bits[later, word]
                for slot in range(later + 1, stop):
                    common[word] &= bits[slot, word]
                total += popcount(common[word])
            if total >= limits.min_count:
                for slot in range(later, stop):
                    path[length] = slots[slot, 0]
                    length += 1
                count, stop, is_result = total, later, True
                for slot in range(first, later):
                    total = 0
                    for word in range(words):
                        total += popcount(common[word] & bits[slot, word])
                    is_result &= total < limits.min_count

        if is_result and length <= limits.max_length:
            if written + length - written_length > len(rows):
                return -1
            for place in range(written_length, length):
                rows[written, 0], rows[written, 1], rows[written, 2] = place + 1, path[place], 0
                written += 1
            rows[written - 1, 2], written_length = count, length
        if is_new and length < limits.max_length:
            level += 1
            frames[level, FIRST], frames[level, NEXT] = first, later
            frames[level, STOP], frames[level, LENGTH] = stop, length

        while level >= 0 and frames[level, NEXT] == frames[level, STOP]:
            level -= 1
        if level < 0 or halt[0]:
            return written if level < 0 else -1
        chosen, length = frames[level, NEXT], frames[level, LENGTH]
        frames[level, NEXT] += 1
        written_length = min(written_length, length)
        path[length], count = slots[chosen, 0], slots[chosen, 1]
        length += 1
        first = stop = frames[level, STOP]
        if stop + items > len(slots):
            bits, slots = np.concatenate((bits, bits)), np.concatenate((slots, slots))
        for slot in range(frames[level, FIRST], frames[level, STOP]):
            if slot == chosen:
                later = stop
                continue
            total = 0
            for word in range(words):
                bits[stop, word] = bits[chosen, word] & bits[slot, word]
                total += popcount(bits[stop, word])
            slots[stop, 0], slots[stop, 1] = slots[slot, 0], total
            stop += total >= limits.min_count
            if slot < chosen and total == count:
                later = stop
                break
