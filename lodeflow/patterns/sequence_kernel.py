"""Depth-first search for sequential patterns under GSP's time constraints.

A *moment* is the set of items that one entity has at one time. A *match* is one way in which the
last element of a pattern lies in an entity: it starts at moment `first`, needs the moments up to
`last`, and may grow up to but not including moment `limit`. A new element begins as an empty
match, so adding an item is the same operation for both of GSP's extensions.

A token is the item, plus the number of items if it joins the element before it.
"""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.compiling import allocating, empty, inner, zeros
from lodeflow.patterns.lattice import Links
from lodeflow.patterns.search import Output
from lodeflow.patterns.tools import sort

FIRST, LAST, LIMIT = 0, 1, 2
LONGEST = 200
TOO_LONG = -2


class Timeline(NamedTuple):
    """The moments of all entities, entity after entity, in order of time."""

    items: Int32s  # moment m holds items[starts[m]:starts[m + 1]], in rising order
    moment_of: Int32s  # of each place in `items`
    starts: Ints
    entity: Int32s
    after_min_gap: Int32s  # the first moment where an element may start, after one that ends here
    past_max_gap: Int32s  # the first where it may no longer end, after one that starts here
    past_window: Int32s  # the first moment outside a window that starts here
    ticks: Ints


class Limits(NamedTuple):
    min_count: int
    max_length: int
    max_size: int
    ancestors: Int32s  # as in a Vocabulary; an item never shares an element with one of them
    joins: bool  # an element can hold several items
    has_max_gap: bool


class Wish(NamedTuple):
    """The items `given` or, if none are, those above `floor` that `min_count` entities have."""

    floor: int | np.int64
    min_count: int
    given: Int32s
    needs_hits: bool


class Extensions(NamedTuple):
    """Frequent items. Item `i` extends the (match, place) pairs `hits[starts[i]:starts[i+1]]`."""

    items: Int32s
    counts: Int32s
    starts: Ints
    hits: Int32s


class Findings(NamedTuple):
    """What to add the matches of a trie's patterns to."""

    counts: Int32s
    cursors: Ints  # where a node's next wait goes, or -1 if its waits are not wanted
    waits: Ints


class Tally(NamedTuple):
    """Work space with a slot per item, all zeros between uses."""

    seen: Int32s
    entities: Int32s
    hits: Ints
    touched: Int32s


@allocating
def first_beyond(entity: Int32s, times: Ints, span: np.uint64) -> Int32s:
    """For each moment, the first that is more than `span` later or in the next entity."""
    beyond = empty(len(times), np.int32)
    later = 0
    for moment in range(len(times)):
        while (
            later < len(times)
            and entity[later] == entity[moment]
            and np.uint64(times[later] - times[moment]) <= span
        ):
            later += 1
        beyond[moment] = later
    return beyond


@inner
def earliest_suffices(limits: Limits) -> bool:
    """Whether a later match never reaches further, so that one stands for a range of starts."""
    return not (limits.joins or limits.has_max_gap)


@inner
def is_restated(ancestors: Int32s, path: Ints, opens: int, last: int) -> bool:
    """Whether the element `path[opens:last + 1]` ends in a relative of one of its other items."""
    for earlier in path[opens:last]:
        for place in range(ancestors.shape[1]):
            if ancestors[path[last], place] == earlier or ancestors[earlier, place] == path[last]:
                return True
    return False


@inner
def new_tally(item_count: int) -> Tally:
    return Tally(
        zeros(item_count, np.int32),
        zeros(item_count, np.int32),
        zeros(item_count, np.int64),
        zeros(item_count + 1, np.int32),
    )


@allocating
def extend(timeline: Timeline, matches: Int32s, wish: Wish, tally: Tally) -> Extensions:
    """Find the wished items within the matches."""
    floor, min_count, given, needs_hits = wish
    items, starts = timeline.items, timeline.starts
    seen, entities, hits, touched = tally
    distinct = entity_stamp = 0
    entity = -1
    # The last level is most of the work. It needs no hits, nor a list of items if they are few.
    only_counts = not needs_hits and len(seen) < 8 * len(matches)
    for match in range(len(matches)):
        # Stamps rise, so one number says whether this match, or this entity, has had the item.
        stamp = match + 1
        if timeline.entity[matches[match, FIRST]] != entity:
            entity, entity_stamp = timeline.entity[matches[match, FIRST]], stamp
        first, stop = (
            np.uint64(starts[matches[match, FIRST]]),
            np.uint64(starts[matches[match, LIMIT]]),
        )
        for place in range(first, stop if only_counts else first):
            item = np.uint32(items[place])
            entities[item] += seen[item] != entity_stamp
            seen[item] = entity_stamp
        for place in range(first, first if only_counts else stop):
            item = np.uint32(items[place])
            last_seen = seen[item]
            seen[item] = stamp
            touched[np.uint64(distinct)] = item
            distinct += last_seen == 0
            entities[item] += last_seen < entity_stamp
            hits[item] += last_seen != stamp

    for candidate in range(len(seen) if only_counts else 0):
        touched[distinct] = candidate
        distinct += seen[candidate] != 0

    frequent = 0
    for candidate in given:
        seen[candidate] = -1
    for candidate in touched[:distinct]:
        if seen[candidate] == -1:
            continue
        if not len(given) and candidate > floor and entities[candidate] >= min_count:
            touched[frequent] = candidate
            frequent += 1
        else:
            seen[candidate] = entities[candidate] = hits[candidate] = 0
    kept = given
    if not len(given):
        kept = touched[:frequent].copy()
        sort(kept)
    frequent = len(kept)
    counts = empty(frequent, np.int32)
    bounds = zeros(frequent + 1, np.int64)
    # Slot 0 of `found` takes the writes that are not wanted, which saves the loop a branch.
    bounds[0] = 1
    for index in range(frequent):
        counts[index] = entities[kept[index]]
        bounds[index + 1] = bounds[index] + needs_hits * hits[kept[index]]
        hits[kept[index]] = bounds[index]
        seen[kept[index]] = -1

    found = empty((bounds[frequent], 2), np.int32)
    for match in range(len(matches) if len(found) > 1 else 0):
        first, stop = (
            np.uint64(starts[matches[match, FIRST]]),
            np.uint64(starts[matches[match, LIMIT]]),
        )
        for place in range(first, stop):
            item = np.uint32(items[place])
            last_seen = seen[item]
            wanted = (last_seen != 0) & (last_seen != match + 1)
            seen[item] = (match + 1) * (last_seen != 0)
            slot = np.uint64(hits[item] * wanted)
            found[slot, 0], found[slot, 1] = match, place
            hits[item] += wanted
    for candidate in kept:
        seen[candidate] = entities[candidate] = hits[candidate] = 0
    return Extensions(kept, counts, bounds, found)


@allocating
def grow(timeline: Timeline, matches: Int32s, hits: Int32s) -> Int32s:
    """The matches of a pattern that has gained an item."""
    grown = empty((len(hits), 3), np.int32)
    for hit in range(len(hits)):
        match = hits[hit, 0]
        grown[hit, FIRST] = matches[match, FIRST]
        grown[hit, LAST] = max(matches[match, LAST], timeline.moment_of[hits[hit, 1]])
        grown[hit, LIMIT] = matches[match, LIMIT]
    return grown


@allocating
def open_element(timeline: Timeline, matches: Int32s, as_ranges: bool) -> Int32s:
    """The empty matches of an element that follows `matches`, one per possible start.

    `as_ranges` makes it one per run of starts, which is enough to find a single item's first place.
    """
    # Both ends of the reachable ranges rise from match to match. So of two that overlap the later
    # reaches further, and the earlier keeps only the starts before it: FIRST up to LAST.
    ranges = empty((len(matches), 3), np.int32)
    count = 0
    for match in range(len(matches)):
        first = timeline.after_min_gap[matches[match, LAST]]
        limit = timeline.past_max_gap[matches[match, FIRST]]
        if first >= limit:
            continue
        if count and ranges[count - 1, LIMIT] > first:
            if as_ranges:
                ranges[count - 1, LIMIT] = limit
                continue
            ranges[count - 1, LAST] = first
        ranges[count, FIRST] = first
        ranges[count, LAST] = first if as_ranges else limit
        ranges[count, LIMIT] = limit
        count += 1
    if as_ranges:
        return ranges[:count]

    total = 0
    for index in range(count):
        total += ranges[index, LAST] - ranges[index, FIRST]
    opened = empty((total, 3), np.int32)
    match = 0
    for index in range(count):
        for start in range(ranges[index, FIRST], ranges[index, LAST]):
            opened[match, FIRST] = opened[match, LAST] = start
            opened[match, LIMIT] = min(timeline.past_window[start], ranges[index, LIMIT])
            match += 1
    return opened


@allocating
def mine_branches(
    timeline: Timeline,
    roots: tuple[Int32s, Extensions],
    limits: Limits,
    piece: tuple[int, int],
    out: Output,
) -> int:
    """Write the trie of the patterns whose first item is in the range `piece` of `roots`."""
    ancestors, item_count = limits.ancestors, len(limits.ancestors)
    tally, none = new_tally(item_count), empty(0, np.int32)
    path = empty(LONGEST + 2, np.int64)
    written = 0
    # Each entry: matches, their extensions, the range of those still to do, the depth, the size,
    # and the depth at which the last element opens.
    pending = [(roots[0], roots[1], piece[0], piece[1], 1, 1, 1)]
    while pending:
        parent, extensions, index, stop, depth, size, opens = pending.pop()
        if index == stop:
            continue
        pending.append((parent, extensions, index + 1, stop, depth, size, opens))
        item = path[depth] = extensions.items[index]
        if is_restated(ancestors, path, opens, depth):
            continue
        if written == len(out.rows) or out.halt[0]:
            return -1
        out.rows[written, 0] = depth
        out.rows[written, 1] = item + item_count * (depth > opens)
        out.rows[written, 2] = extensions.counts[index]
        written += 1
        if depth == limits.max_length:
            continue
        if depth > LONGEST:
            return TOO_LONG

        hits = extensions.hits[extensions.starts[index] : extensions.starts[index + 1]]
        matches = grow(timeline, parent, hits)
        goes_on = depth + 1 < limits.max_length
        if limits.joins:
            found = extend(
                timeline, matches, Wish(np.int64(item), limits.min_count, none, goes_on), tally
            )
            pending.append((matches, found, 0, len(found.items), depth + 1, size, opens))
        if size < limits.max_size:
            opened = open_element(timeline, matches, not goes_on or earliest_suffices(limits))
            found = extend(
                timeline, opened, Wish(np.int64(-1), limits.min_count, none, goes_on), tally
            )
            pending.append((opened, found, 0, len(found.items), depth + 1, size + 1, depth + 1))
    return written


@allocating
def count_branches(
    timeline: Timeline,
    roots: tuple[Int32s, Extensions],
    limits: Limits,
    guide: tuple[Links, Findings, Bools],
    piece: tuple[int, int],
) -> None:
    """Match the patterns of a trie whose first items are the range `piece` of `roots`."""
    links, findings, halt = guide
    item_count = len(limits.ancestors)
    tally = new_tally(item_count)
    # Each entry: matches, their extensions, the range of those still to do, where those stand among
    # the trie's children, and the matches of the elements before the last.
    pending = [(roots[0], roots[1], piece[0], piece[1], 0, roots[0])]
    while pending and not halt[0]:
        parent, extensions, index, stop, offset, before = pending.pop()
        if index == stop:
            continue
        pending.append((parent, extensions, index + 1, stop, offset, before))
        node = links.children[offset + index]
        findings.counts[node] += extensions.counts[index]
        hits = extensions.hits[extensions.starts[index] : extensions.starts[index + 1]]
        if not len(hits):
            continue
        matches = grow(timeline, parent, hits)
        if findings.cursors[node] >= 0:
            findings.cursors[node] = _note_waits(
                timeline, before, matches, findings.waits, findings.cursors[node]
            )

        first, end = links.starts[node + 1] + 0, links.starts[node + 2] + 0  # as 64-bit numbers
        middle, goes_on, has_waits = first, False, False
        for child in links.children[first:end]:
            middle += links.nodes[child, 1] < item_count
            goes_on |= links.starts[child + 2] > links.starts[child + 1]
            has_waits |= findings.cursors[child] >= 0
        if middle < end:
            given = links.child_tokens[middle:end] - np.int32(item_count)
            found = extend(
                timeline,
                matches,
                Wish(np.int64(-1), limits.min_count, given, goes_on or has_waits),
                tally,
            )
            pending.append((matches, found, 0, end - middle, middle, before))
        if first < middle:
            opened = open_element(timeline, matches, not goes_on or earliest_suffices(limits))
            given = links.child_tokens[first:middle]
            found = extend(
                timeline,
                opened,
                Wish(np.int64(-1), limits.min_count, given, goes_on or has_waits),
                tally,
            )
            pending.append((opened, found, 0, middle - first, first, matches))


@inner
def _note_waits(
    timeline: Timeline, before: Int32s, matches: Int32s, waits: Ints, cursor: int
) -> int:
    """Each entity's wait for its first match, from the first earlier match that it can follow."""
    entity, earlier = -1, 0
    for match in range(len(matches)):
        end = matches[match, LAST]
        if timeline.entity[end] != entity:
            entity = timeline.entity[end]
            while timeline.past_max_gap[before[earlier, FIRST]] <= end:
                earlier += 1
            waits[cursor] = timeline.ticks[end] - timeline.ticks[before[earlier, LAST]]
            cursor += 1
    return cursor
