"""Sequential patterns in long histories with no window, such as a shop's customers have.

Each item has a bitmap of its moments, and a pattern is the set of moments at which it can end. That
set is a list of *spots*: the bits that one entity has in one word. A further item is then an AND.
"""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Int32s, Ints, Words
from lodeflow.compiling import inner, lean, outlined
from lodeflow.patterns.lattice import Links
from lodeflow.patterns.search import Output
from lodeflow.patterns.sequence_kernel import (
    LONGEST,
    TOO_LONG,
    Findings,
    Limits,
    Timeline,
    is_restated,
)
from lodeflow.patterns.tools import lowest_bit, popcount

WORD, ENTITY, BITS = range(3)
FIRST, NEXT, MIDDLE, STOP, SIZE, OPENS, PATH = range(7)
ONE, ALL = np.uint64(1), np.uint64(2**64 - 1)
COST_OF_A_MOMENT = 4  # in a scan, beside that of its items, each of which costs as much as a spot


class Work(NamedTuple):
    """One thread's space.

    The pattern of `d` items ends at `spots[bounds[2 * d]:bounds[2 * d + 1]]`. From there up to the
    next bound lie the moments at which a further element may follow it.
    """

    spots: Words
    bounds: Ints
    counts: Int32s  # by item, as are the next two
    seen: Int32s
    cursors: Ints  # where the item's waits go, or -1
    waits: Ints
    wait_at: Ints  # by moment
    families: Int32s  # two rows: items and their counts
    frames: Ints  # a column per depth


@lean
def set_bits(items: Int32s, moments: Int32s, bitmaps: Words) -> None:
    for place in range(len(items)):
        moment = np.uint64(moments[place])
        bitmaps[np.uint32(items[place]), moment >> np.uint64(6)] |= ONE << (moment & np.uint64(63))


@lean
def mine_branches(
    timeline: Timeline,
    bitmaps: Words,
    piece: tuple[int, int],
    limits: Limits,
    work: Work,
    out: Output,
) -> int:
    """Write the trie of the patterns whose first item is in the range `piece`."""
    rows, halt = out
    item_count, frames, path = len(bitmaps), work.frames, work.frames[PATH]
    # A stack of families, above a list of all items. A pattern's family is its frequent extensions:
    # from FIRST those that open an element, and from MIDDLE those that join its last one.
    items, counts = work.families[0], work.families[1]
    for place in range(item_count):
        items[place] = place
    following, joining = piece, (piece[0], piece[0])
    depth = size = opens = written = 0
    stop = item_count
    while True:
        frames[FIRST, depth] = frames[NEXT, depth] = stop
        for kind in range(2):
            frames[MIDDLE, depth] = stop
            low, high = joining if kind else following
            _count(timeline, bitmaps, 2 * depth + 1 - kind, items[low:high], False, work)
            for item in items[low:high]:
                items[stop], counts[stop] = item, work.counts[item]
                stop += work.counts[item] >= limits.min_count
        frames[STOP, depth], frames[SIZE, depth], frames[OPENS, depth] = stop, size, opens

        while True:  # until a pattern that may grow
            chosen, middle, stop = frames[NEXT, depth], frames[MIDDLE, depth], frames[STOP, depth]
            if chosen == stop:
                if not depth:
                    return written
                depth -= 1
                continue
            frames[NEXT, depth] += 1
            joins, item = chosen >= middle, items[chosen]
            path[depth], opens = item, frames[OPENS, depth] if joins else depth
            if is_restated(limits.ancestors, path, opens, depth):
                continue
            if written == len(rows) or halt[0]:
                return -1
            rows[written, 0], rows[written, 1] = depth + 1, item + item_count * joins
            rows[written, 2] = counts[chosen]
            written += 1
            if depth + 1 < limits.max_length:
                break
        if depth == LONGEST:
            return TOO_LONG

        # Only a frequent sibling can extend a pattern, unless its last element bridges a max_gap.
        size, following = frames[SIZE, depth] + 1 - joins, (frames[FIRST, depth], middle)
        joining = (chosen + 1, stop if joins else middle) if depth else (item + 1, item_count)
        if not depth or (limits.has_max_gap and not joins):
            following = (0, item_count)
        if size == limits.max_size:
            following = (0, 0)
        if not limits.joins:
            joining = (0, 0)
        depth += 1
        _grow(timeline, bitmaps[item], depth, joins, limits.has_max_gap, work)


@lean
def count_branches(
    timeline: Timeline,
    bitmaps: Words,
    piece: tuple[int, int],
    limits: Limits,
    work: Work,
    guide: tuple[Links, Findings, Bools],
) -> None:
    """Match the patterns of a trie whose first items are the range `piece` of its roots."""
    links, findings, halt = guide
    nodes, starts, children, tokens = links.nodes, links.starts, links.children, links.child_tokens
    item_count = len(bitmaps)
    items, opens = work.families[0], work.frames[OPENS]
    first, stop = piece
    node, end = children[first] - 1, children[stop] if stop < starts[1] else len(nodes)
    depth = opens[0] = 0
    while not halt[0]:
        for joins in range(2):
            size, is_timed = 0, False
            while first + size < stop and tokens[first + size] < item_count * (1 + joins):
                item = items[size] = tokens[first + size] - item_count * joins
                work.cursors[item] = findings.cursors[children[first + size]]
                is_timed |= work.cursors[item] >= 0
                size += 1
            if is_timed:
                _time_from(timeline, opens[depth] if joins else depth, work)
            _count(timeline, bitmaps, 2 * depth + 1 - joins, items[:size], is_timed, work)
            for item in items[:size]:
                findings.counts[children[first]] += work.counts[item]
                if work.cursors[item] >= 0:
                    findings.cursors[children[first]] += work.counts[item]
                work.cursors[item] = -1
                first += 1

        while first == stop:  # until a node that has children
            node += 1
            if node == end:
                return
            first, stop = starts[node + 1], starts[node + 2]
        depth, is_join = nodes[node, 0], nodes[node, 1] >= item_count
        opens[depth] = opens[depth - 1] if is_join else depth - 1
        bitmap = bitmaps[nodes[node, 1] - item_count * is_join]
        _grow(timeline, bitmap, depth, is_join, limits.has_max_gap, work)


@inner
def _grow(
    timeline: Timeline, bitmap: Words, depth: int, joins: bool, has_max_gap: bool, work: Work
) -> None:
    """Put both sets of the pattern that has gained the item of `bitmap` on the stack."""
    spots, bounds = work.spots, work.bounds
    base = 2 * depth - 1 - joins
    top = first = np.uint64(bounds[2 * depth])
    for spot in range(np.uint64(bounds[base]), np.uint64(bounds[base + 1])):
        spots[top, WORD], spots[top, ENTITY] = spots[spot, WORD], spots[spot, ENTITY]
        spots[top, BITS] = spots[spot, BITS] & bitmap[spots[spot, WORD]]
        top += np.uint64(spots[top, BITS] != 0)
    bounds[2 * depth + 1] = stop = top

    reached, word, entity = 0, ALL, ALL
    for spot in range(first, stop):
        # With no max_gap, an entity's first match reaches all that a later one does.
        rest = spots[spot, BITS] * np.uint64(has_max_gap or spots[spot, ENTITY] != entity)
        while rest:
            moment = np.uint64(64) * spots[spot, WORD] + lowest_bit(rest)
            rest &= (rest - ONE) * np.uint64(has_max_gap)
            start = max(reached, timeline.after_min_gap[moment])
            reached = timeline.past_max_gap[moment]
            while start < reached:
                size = min(reached - start, 64 - (start & 63))
                bits = ALL >> np.uint64(64 - size) << np.uint64(start & 63)
                if word == np.uint64(start >> 6) and entity == spots[spot, ENTITY]:
                    spots[top - ONE, BITS] |= bits
                else:
                    word, entity = np.uint64(start >> 6), spots[spot, ENTITY]
                    spots[top, WORD], spots[top, ENTITY], spots[top, BITS] = word, entity, bits
                    top += ONE
                start += size
    bounds[2 * depth + 2] = top


@inner
def _time_from(timeline: Timeline, depth: int, work: Work) -> None:
    """Note each moment's wait from the first match, at `depth`, that it can follow."""
    spots, ticks, reached = work.spots, timeline.ticks, np.uint64(0)
    for spot in range(np.uint64(work.bounds[2 * depth]), np.uint64(work.bounds[2 * depth + 1])):
        rest = spots[spot, BITS]
        while rest:
            match = np.uint64(64) * spots[spot, WORD] + lowest_bit(rest)
            rest &= rest - ONE
            moment = reached if reached > match else match
            reached = np.uint64(timeline.past_max_gap[match])
            while moment < reached:
                work.wait_at[moment] = ticks[moment] - ticks[match]
                moment += ONE


@outlined
def _count(
    timeline: Timeline, bitmaps: Words, level: int, wanted: Int32s, is_timed: bool, work: Work
) -> None:
    """Count the entities that have each item in a set on the stack, and note their waits."""
    spots, _, counts, seen, cursors, waits, wait_at, _, _ = work
    items, starts = timeline.items, timeline.starts
    first, stop = np.uint64(work.bounds[level]), np.uint64(work.bounds[level + 1])
    moments = 0
    for spot in range(first, stop if len(wanted) > COST_OF_A_MOMENT else first):
        moments += popcount(spots[spot, BITS])
    by_scan = len(bitmaps) + moments * (COST_OF_A_MOMENT + len(items) / len(starts))
    if not moments or len(wanted) * np.int64(stop - first) < by_scan:
        for item in wanted:
            bitmap, count, entity = bitmaps[item], 0, ALL
            is_watched = is_timed and cursors[item] >= 0
            for spot in range(first, stop):
                bits = spots[spot, BITS] & bitmap[spots[spot, WORD]]
                if is_watched and bits and entity != spots[spot, ENTITY]:
                    moment = np.uint64(64) * spots[spot, WORD] + lowest_bit(bits)
                    waits[np.uint64(cursors[item] + count)] = wait_at[moment]
                # In arithmetic, since a branch here would be mispredicted half of the time.
                change = (entity ^ spots[spot, ENTITY]) & (ALL * np.uint64(bits != 0))
                count += change != 0
                entity ^= change
            counts[item] = count
        return

    for other in range(len(seen)):
        counts[other], seen[other] = 0, -1
    for spot in range(first, stop):
        rest, owner = spots[spot, BITS], np.int32(spots[spot, ENTITY])
        while rest:  # a run of moments at a time
            moment = np.uint64(64) * spots[spot, WORD] + lowest_bit(rest)
            run = rest & ~(rest + (ONE << lowest_bit(rest)))
            rest ^= run
            place, end = np.uint64(starts[moment]), starts[moment + np.uint64(popcount(run))]
            while place < np.uint64(end):
                found = np.uint32(items[place])
                if is_timed and seen[found] != owner and cursors[found] >= 0:
                    wait = wait_at[np.uint32(timeline.moment_of[place])]
                    waits[np.uint64(cursors[found] + counts[found])] = wait
                counts[found] += seen[found] != owner
                seen[found] = owner
                place += ONE
