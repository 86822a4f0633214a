"""Any linkage by a chain of nearest neighbours, with Lance and Williams' updates.

A cluster gets a line of distances only when the chain comes near it, and a line learns of the
merges since only when it is read again. So the table is walked along its lines, not across them.
"""

from typing import Any, NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Floats, Ints
from lodeflow.compiling import inner, lean
from lodeflow.lanes import (
    WIDTH,
    filled,
    if_less,
    lane_of,
    load,
    multiply_add,
    root,
    store,
)

METHODS = ("single", "complete", "average", "ward")
SINGLE, COMPLETE, AVERAGE, WARD = range(4)


class Clusters(NamedTuple):
    """What is in each place. There is a whole number of WIDTHs of places."""

    panels: Floats  # the points, as (place // WIDTH, column, place % WIDTH); or no columns
    members: Ints  # one original row
    sizes: Floats  # 0 in an empty place
    lines: Ints  # the line of the table that has its distances, or -1
    is_chained: Bools


class Table(NamedTuple):
    distances: Floats  # (line, place), infinite to itself and to empty places
    owners: Ints  # the place of each line
    stamps: Ints  # how many merges each line knows of
    is_merged: Bools  # whether a line's owner is more than one row
    order: Ints  # the lines, with those in use first


class Search(NamedTuple):
    method: int
    condensed: Floats  # the distances, if there are no points
    chain: Ints
    counts: Ints  # of the merges, the lines in use and the chain's links
    pairs: Ints  # per merge: the place that it kept, and the one that it emptied
    facts: Floats  # per merge: the height, which for Ward is squared, and the two sizes


@lean
def advance(clusters: Clusters, table: Table, search: Search, goal: int) -> None:
    """Extend the chain and merge its end, until there have been `goal` merges."""
    panels, _, sizes, lines, is_chained = clusters
    method, _, chain, counts, pairs, facts = search
    done, used, length = counts[0], counts[1], counts[2]
    while done < goal:
        if not length:
            chain[0], length = table.owners[table.order[0]] if used else 0, 1
        place, before = chain[length - 1], chain[max(length - 2, 0)]
        is_chained[place] = True
        if lines[place] < 0:
            used = _measure(clusters, table, search, place, used, done)
        _catch_up(table, search, lines[place], sizes[place], done)
        ending, merged = table.distances[lines[place]], table.distances[lines[before]]
        nearest = _argmin(ending, len(sizes))
        # Only rounding can lead a chain back into itself.
        if ending[nearest] < ending[before] and not is_chained[nearest]:
            chain[length] = nearest
            length += 1
            continue

        _catch_up(table, search, lines[before], sizes[before], done)
        pairs[done, 0], pairs[done, 1] = before, place
        facts[done, 0], facts[done, 1], facts[done, 2] = ending[before], sizes[before], sizes[place]
        for start in range(0, len(sizes), WIDTH):
            one, two = load(merged, start), load(ending, start)
            store(merged, start, _update(one, two, load(sizes, start), facts[done], method))
        merged[before] = merged[place] = np.inf
        sizes[before], sizes[place] = sizes[before] + sizes[place], 0
        is_chained[before] = False
        if panels.shape[1]:
            panels[place // WIDTH, 0, place % WIDTH] = np.inf
        done, used, length = done + 1, used - 1, length - 2
        table.stamps[lines[before]], table.is_merged[lines[before]] = done, True
        for rank in range(used):
            if table.order[rank] == lines[place]:
                table.order[rank], table.order[used] = table.order[used], lines[place]
                break
    counts[0], counts[1], counts[2] = done, used, length


@inner
def _catch_up(table: Table, search: Search, line: int, size: float, done: int) -> None:
    """Tell a line of the first `done` merges. `size` is that of its owner."""
    distances = table.distances[line]
    for merge in range(table.stamps[line], done):
        kept, gone = np.uint64(search.pairs[merge, 0]), np.uint64(search.pairs[merge, 1])
        one, two = filled(distances[kept]), filled(distances[gone])
        both = _update(one, two, filled(size), search.facts[merge], search.method)
        distances[kept], distances[gone] = lane_of(both, 0), np.inf
    table.stamps[line] = done


@lean
def repack(table: Table, search: Search, sizes: Floats, places: Ints) -> None:
    """Bring the lines in use up to date, and keep only their distances to these places."""
    for line in table.order[: search.counts[1]]:
        _catch_up(table, search, line, sizes[table.owners[line]], search.counts[0])
        for new in range(len(places)):
            table.distances[line, new] = table.distances[line, np.uint64(places[new])]


@inner
def _update(one: Any, two: Any, size: Any, facts: Floats, method: int) -> Any:
    """The distance of clusters of some size to a merged one, from those to its two parts."""
    height, first_size, second_size = facts[0], facts[1], facts[2]
    if method == SINGLE:
        return if_less(one, two, one, two)
    if method == COMPLETE:
        return if_less(one, two, two, one)
    if method == AVERAGE:
        return (one * first_size + two * second_size) * (1 / (first_size + second_size))
    weighted = (size + first_size) * one + (size + second_size) * two - size * height
    return weighted / (size + (first_size + second_size))


@inner
def _measure(
    clusters: Clusters, table: Table, search: Search, wanted: int, used: int, done: int
) -> int:
    """Give lines to a place and to those beside it. Returns the new number of lines in use."""
    distances, owners, stamps, is_merged, order = table
    together = 2 if clusters.panels.shape[1] else WIDTH
    first, known = wanted - wanted % together, used
    for place in range(first, first + together):
        if clusters.sizes[place] and clusters.lines[place] < 0:
            clusters.lines[place] = line = order[used]
            owners[line], stamps[line], is_merged[line] = place, done, False
            used += 1
    if clusters.panels.shape[1]:
        _from_points(clusters.panels, table, order[known:used])
    else:
        _from_matrix(clusters, table, search, order[known:used])
    # A single row is as far from a cluster as it ever was, so even a stale line has that right.
    for old in order[:known]:
        if is_merged[old]:
            for line in order[known:used]:
                distances[line, owners[old]] = distances[old, owners[line]]
    for line in order[known:used]:
        distances[line, owners[line]] = np.inf
    return used


@inner
def _from_points(panels: Floats, table: Table, lines: Ints) -> None:
    width, stride = panels.shape[1], table.distances.shape[1]
    for panel in range(len(panels)):
        for pair in range(0, len(lines), 2):
            first, second = lines[pair], lines[min(pair + 1, len(lines) - 1)]
            home = panels[table.owners[first] // WIDTH]
            left, right = (
                np.uint64(table.owners[first] % WIDTH),
                np.uint64(table.owners[second] % WIDTH),
            )
            one = two = filled(0.0)
            for column in range(width):
                values = load(panels, (panel * width + column) * WIDTH)
                gaps = values - home[column, left]
                one = multiply_add(gaps, gaps, one)
                gaps = values - home[column, right]
                two = multiply_add(gaps, gaps, two)
            store(table.distances, first * stride + panel * WIDTH, root(one))
            store(table.distances, second * stride + panel * WIDTH, root(two))


@inner
def _from_matrix(clusters: Clusters, table: Table, search: Search, lines: Ints) -> None:
    members, rows = clusters.members, len(search.pairs) + 1
    for other in range(len(members)):
        for line in lines:
            own, value = members[table.owners[line]], np.inf
            low, high = min(own, members[other]), max(own, members[other])
            if clusters.sizes[other] and low < high:
                value = search.condensed[low * (2 * rows - low - 3) // 2 + high - 1]
            table.distances[line, other] = value * value if search.method == WARD else value


@inner
def _argmin(distances: Floats, count: int) -> int:
    least, starts = filled(np.inf), filled(0.0)
    for start in range(0, count, WIDTH):
        values = load(distances, start)
        starts, least = if_less(values, least, start, starts), if_less(values, least, values, least)
    best = 0
    for lane in range(WIDTH):
        best = lane if lane_of(least, lane) < lane_of(least, best) else best
    return int(lane_of(starts, best)) + best
