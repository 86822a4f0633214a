"""Sequential patterns where every element is one item and no gap matters, as in click streams.

Then a pattern's first match is as good as any, and only its frequent extensions can extend it
further. So the suffixes are copied with just those items, and shrink quickly.
"""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Int32s, Ints
from lodeflow.compiling import allocating, empty, zeros
from lodeflow.patterns.itemset_kernel import BLOCK
from lodeflow.patterns.search import Output
from lodeflow.patterns.sequence_kernel import LONGEST, TOO_LONG


class Suffixes(NamedTuple):
    """What follows the first `i` of each entity: `spans[starts[i]:starts[i + 1]]`."""

    entries: Int32s  # twice the local item, plus one if the entity never has it again
    tokens: Int32s  # a local item's number in the whole data
    starts: Ints
    spans: Int32s  # rows (first, stop) into `entries`


@allocating
def whole_sequences(items: Int32s, ends: Ints, item_count: int) -> Suffixes:
    """The suffixes of the empty pattern's extensions. Entity `e` ends at `ends[e]`."""
    entries = empty(len(items) + BLOCK, np.int32)
    seen = zeros(item_count, np.int64)
    starts = zeros(item_count + 1, np.int64)
    for entity in range(len(ends)):
        for place in range(ends[entity] - 1, ends[entity - 1] - 1 if entity else -1, -1):
            is_last = seen[items[place]] != entity + 1
            seen[items[place]] = entity + 1
            starts[items[place] + 1] += is_last
            entries[place] = 2 * items[place] + is_last
    tokens = empty(item_count, np.int32)
    for item in range(item_count):
        tokens[item] = item
        starts[item + 1] += starts[item]
    return _index(entries, ends, tokens, starts)


@allocating
def _index(entries: Int32s, ends: Ints, tokens: Int32s, starts: Ints) -> Suffixes:
    """Find each item's first place in each entity."""
    spans = empty((starts[-1] + 1, 2), np.int32)
    cursors = starts.copy()
    spare, place = np.uint64(starts[-1]), np.uint64(0)
    # An item's cursor moves on at its last place in an entity, so its slot is open until then.
    is_open = zeros(len(tokens), np.uint64)
    for end in ends:
        while place < np.uint64(end):
            item, is_last = np.uint32(entries[place] >> 1), entries[place] & 1
            slot = spare if is_open[item] else np.uint64(cursors[item])
            place += np.uint64(1)
            spans[slot, 0], spans[slot, 1] = place, end
            is_open[item] = 1 - is_last
            cursors[item] += is_last
    return Suffixes(entries, tokens, starts, spans)


@allocating
def mine_branches(
    root: Suffixes, min_count: int, max_length: int, piece: tuple[int, int], out: Output
) -> int:
    """Write the trie of the patterns whose first item is in the range `piece`."""
    rows, halt = out
    flat = empty(len(root.entries) + BLOCK, np.int32)
    kept_before = empty(len(root.entries) + 1, np.int32)
    ends = empty(len(root.entries), np.int64)
    tally = empty(2 * len(root.tokens), np.int32)
    written = 0
    pending = [(root, piece[0], piece[1], 1)]
    while pending:
        parent, item, stop, depth = pending.pop()
        entries, tokens, starts, spans = parent
        frequent = total = count = 0
        while item < stop and not frequent:
            if written == len(rows) or halt[0]:
                return -1
            first, count = starts[item], starts[item + 1] - starts[item]
            rows[written, 0], rows[written, 1], rows[written, 2] = depth, tokens[item], count
            written += 1
            item += 1
            if depth == max_length:
                continue
            # Gathered in whole blocks and then scanned flat, to spare the mispredicted loop ends.
            total = 0
            for entity in range(count):
                source, target = np.uint64(spans[first + entity, 0]), np.uint64(total)
                total += spans[first + entity, 1] - spans[first + entity, 0]
                ends[entity] = total
                while True:
                    for step in range(np.uint64(BLOCK)):
                        flat[target + step] = entries[source + step]
                    source += np.uint64(BLOCK)
                    target += np.uint64(BLOCK)
                    if target >= np.uint64(total):
                        break
            for entry in range(2 * len(tokens)):
                tally[entry] = 0
            for place in range(total):
                tally[np.uint32(flat[place])] += 1
            for local in range(len(tokens)):
                frequent += tally[2 * local + 1] >= min_count
        if not frequent:
            continue
        if depth > LONGEST:
            return TOO_LONG

        # From here on `tally` gives each entry's new form, or -1.
        child_tokens, child_starts = empty(frequent, np.int32), zeros(frequent + 1, np.int64)
        frequent = room = 0
        for local in range(len(tokens)):
            if tally[2 * local + 1] >= min_count:
                room += tally[2 * local] + tally[2 * local + 1]
                child_tokens[frequent] = tokens[local]
                child_starts[frequent + 1] = child_starts[frequent] + tally[2 * local + 1]
                tally[2 * local], tally[2 * local + 1] = 2 * frequent, 2 * frequent + 1
                frequent += 1
            else:
                tally[2 * local] = tally[2 * local + 1] = -1
        child = Suffixes(entries, child_tokens, child_starts, spans)
        if depth + 1 < max_length:
            shrunk = empty(room + BLOCK, np.int32)
            kept = kept_before[0] = 0
            for place in range(total):
                entry = tally[np.uint32(flat[place])]
                shrunk[np.uint64(kept)] = entry
                kept += entry >= 0
                kept_before[place + 1] = kept
            for entity in range(count):
                ends[entity] = kept_before[ends[entity]]
            child = _index(shrunk, ends[:count], child_tokens, child_starts)
        pending.append((parent, item, stop, depth))
        pending.append((child, 0, frequent, depth + 1))
    return written
