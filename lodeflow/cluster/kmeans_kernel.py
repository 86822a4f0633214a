"""One iteration of k-means.

A point is looked at again only when the centres have moved, in all, by as much as its nearest
centre led the runner-up (Hamerly's bounds, as one number). Sixteen such points are then scanned at
once in float32, and any whose winner is within the rounding error is settled in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints, Singles
from lodeflow.compiling import inner, lean, summing
from lodeflow.lanes import (
    WIDTH,
    WORD,
    filled,
    first_lane,
    if_less,
    load,
    load_across,
    multiply_add,
    prefetch,
    root,
    store,
)

CENTRES_AT_ONCE = 4
BATCH = 2048
CACHE_LINE, CELLS_IN_THE_CACHE = 64, 2_000_000
FAR = 1e36  # a square that no sketched distance reaches


class Data(NamedTuple):
    points: Floats
    weights: Floats
    sketch: Singles  # (points - origin) * scale, and three spare rows
    origin: Floats
    scale: float
    chunks: Ints  # their bounds, which depend on the data alone, so that sums do too


class State(NamedTuple):
    centres: Floats  # less the origin
    travel: Floats  # at label + 1: how much of a lead all the moves so far may have used up
    labels: Any  # int32, and -1 at the start
    expiry: Floats  # per point: the travel of its centre up to which its label is certain
    sums: Floats  # (chunk, centre): the weighted columns, the weight, the points that have weight


class Room(NamedTuple):
    """What one thread needs to assign points."""

    factors: Singles  # per centre -2c, and then |c|^2; spare rows are far from everything
    due: Any  # the rows of a batch that need a look
    tile: Singles  # WIDTH of them, as (column, lane)
    found: Singles  # for each, the nearest centre, and the least that it leads by

    @classmethod
    def for_centres(cls, count: int, width: int) -> "Room":
        factors = np.zeros((count + -count % CENTRES_AT_ONCE, width + 1), np.float32)
        factors[count:, width] = FAR
        due, found = np.zeros(BATCH + 2 * WIDTH, np.uint64), np.empty((2, BATCH + WIDTH), "f4")
        return cls(factors, due, np.empty((width, WIDTH), np.float32), found)


@summing
def sketch_chunks(data: Data, moments: Floats, first: int, stop: int) -> None:
    """Fill the sketch. Add to each chunk's `moments` its columns' sums, and that of all squares."""
    points, sketch, origin, scale = data.points, data.sketch, data.origin, data.scale
    for chunk in range(first, stop):
        squares = 0.0
        for row in range(data.chunks[chunk], data.chunks[chunk + 1]):
            for column in range(len(origin)):
                value = (points[np.uint64(row), column] - origin[column]) * scale
                sketch[np.uint64(row), column] = value
                moments[chunk, column] += value
                squares += value * value
        moments[chunk, len(origin)] = squares


@lean
def assign(data: Data, state: State, room: Room, first: int, stop: int) -> int:
    """Give each point of these chunks its nearest centre. Returns how many changed."""
    (factors, due, tile, found), changed = room, 0
    _factorise(state.centres, data.scale, factors)
    for chunk in range(first, stop):
        for start in range(data.chunks[chunk], data.chunks[chunk + 1], BATCH):
            count = _list_due(state, start, min(start + BATCH, data.chunks[chunk + 1]), due)
            _scan(data.sketch, due, count, factors, tile, found)
            changed += _settle(data, state, chunk, due, count, found)
    return changed


@inner
def _list_due(state: State, first: int, stop: int, due: Any) -> int:
    count = 0
    for start in range(first, stop, WORD):
        bits = 0
        for bit in range(min(stop - start, WORD)):
            row = np.uint64(start + bit)
            bits |= int(state.expiry[row] <= state.travel[np.uint64(state.labels[row] + 1)]) << bit
        while bits:
            due[np.uint64(count)] = start + first_lane(bits)
            bits, count = bits & (bits - 1), count + 1
    return count


@inner
def _settle(data: Data, state: State, chunk: int, due: Any, count: int, found: Singles) -> int:
    """Record what a scan found. Returns how many points changed their centre."""
    points, weights, _, origin, _, _ = data
    centres, travel, labels, expiry, sums = state
    changed = 0
    for start in range(0, count, WORD):
        bits = 0
        for bit in range(min(count - start, WORD)):
            place = np.uint64(start + bit)
            row, label, lead = due[place], int(found[0, place]), found[1, place]
            bits |= int((label != labels[row]) | (not lead > 0)) << bit
            expiry[row] = travel[np.uint64(label + 1)] + lead
        ahead = bits * _is_worth_fetching(points)
        while ahead:
            _fetch_row(points, due[np.uint64(start + first_lane(ahead))])
            ahead &= ahead - 1
        while bits:
            place, bits = np.uint64(start + first_lane(bits)), bits & (bits - 1)
            row, label = due[place], int(found[0, place])
            if not found[1, place] > 0:
                label, expiry[row] = _nearest(points, row, origin, centres), 0
            if label != labels[row]:
                if labels[row] >= 0:
                    _add(points, row, origin, -weights[row], sums, chunk, np.int64(labels[row]))
                _add(points, row, origin, weights[row], sums, chunk, label)
                labels[row] = label
                changed += 1
    return changed


@inner
def _is_worth_fetching(table: Any) -> int:
    return int(table.shape[1] > WIDTH and table.size > CELLS_IN_THE_CACHE)


@inner
def _fetch_row(table: Any, row: Any) -> None:
    """Rows are read out of order, so the processor cannot see them coming."""
    for column in range(0, table.shape[1], CACHE_LINE // table.itemsize):
        prefetch(table, np.int64(row) * table.shape[1] + column)


@inner
def _factorise(centres: Floats, scale: float, factors: Singles) -> None:
    count, width = centres.shape
    for centre in range(count):
        square = 0.0
        for column in range(width):
            value = scale * centres[centre, column]
            factors[centre, column], square = -2 * value, square + value * value
        factors[centre, width] = square


@inner
def _scan(
    sketch: Singles, due: Any, count: int, factors: Singles, tile: Singles, found: Singles
) -> None:
    width = sketch.shape[1]
    for place in range(0, count, WIDTH):
        norms = filled(np.float32(0))
        for quad in range((width + 3) // 4):
            columns, squares = load_across(sketch, due, place, 4 * quad), filled(np.float32(0))
            for column in range(4):
                if 4 * quad + column < width:
                    store(tile, (4 * quad + column) * WIDTH, columns[column])
                    squares = multiply_add(columns[column], columns[column], squares)
            norms = norms + squares
        for lane in range(WIDTH * _is_worth_fetching(sketch)):
            _fetch_row(sketch, due[np.uint64(place + WIDTH + lane)])
        _scan_tile(tile, norms, factors, found, place)


@inner
def _scan_tile(tile: Singles, norms: Any, factors: Singles, found: Singles, place: int) -> None:
    width, winner = len(tile), filled(np.float32(0))
    best = second = filled(np.float32(FAR))
    for group in range(len(factors) // CENTRES_AT_ONCE):
        centre = group * CENTRES_AT_ONCE
        one, two = filled(factors[centre, width]), filled(factors[centre + 1, width])
        three, four = filled(factors[centre + 2, width]), filled(factors[centre + 3, width])
        for column in range(width):
            values = load(tile, column * WIDTH)
            one = multiply_add(values, factors[centre, column], one)
            two = multiply_add(values, factors[centre + 1, column], two)
            three = multiply_add(values, factors[centre + 2, column], three)
            four = multiply_add(values, factors[centre + 3, column], four)
        best, second, winner = _rank(one, centre, best, second, winner)
        best, second, winner = _rank(two, centre + 1, best, second, winner)
        best, second, winner = _rank(three, centre + 2, best, second, winner)
        best, second, winner = _rank(four, centre + 3, best, second, winner)
    # A square is off by at most rounding * (|x| + |c|)^2, and |c| <= |x| + the distance.
    rounding = (width + 8) * 2.0**-24
    error = norms * (8 * rounding) + 1e-30
    upper = root((best + norms) * (1 + 2 * rounding) + error)
    lower = root((second + norms) * (1 - 2 * rounding) - error)
    store(found, place, winner)
    store(found, found.shape[1] + place, lower - upper)


@inner
def _rank(score: Any, centre: int, best: Any, second: Any, winner: Any) -> tuple[Any, Any, Any]:
    loser = if_less(score, best, best, score)
    return (
        if_less(score, best, score, best),
        if_less(loser, second, loser, second),
        if_less(score, best, centre, winner),
    )


@inner
def _nearest(points: Floats, row: Any, origin: Floats, centres: Floats) -> int:
    nearest, least = 0, np.inf
    for centre in range(len(centres)):
        square = _square(points, row, origin, centres, centre)
        if square < least:
            nearest, least = centre, square
    return nearest


@inner
def _square(points: Floats, row: Any, origin: Floats, centres: Floats, centre: Any) -> float:
    square = 0.0
    for column in range(len(origin)):
        gap = points[row, column] - origin[column] - centres[np.uint64(centre), column]
        square += gap * gap
    return square


@inner
def _add(
    points: Floats, row: Any, origin: Floats, weight: float, sums: Floats, chunk: int, label: Any
) -> None:
    width, centre = len(origin), np.uint64(label)
    for column in range(width):
        sums[chunk, centre, column] += weight * (points[row, column] - origin[column])
    sums[chunk, centre, width] += weight
    sums[chunk, centre, width + 1] += int(weight > 0) - int(weight < 0)


@lean
def add_up(sums: Floats, totals: Floats) -> bool:
    """Add the chunks' sums. Returns whether every centre has points."""
    is_full = True
    for centre in range(len(totals)):
        for column in range(totals.shape[1]):
            total = 0.0
            for chunk in range(len(sums)):
                total += sums[chunk, centre, column]
            totals[centre, column] = total
        is_full &= total != 0
    return is_full


@lean
def move_centres(centres: Floats, travel: Floats, totals: Floats, scale: float) -> float:
    """Move each centre to the mean of its points. Returns the sum of the squared moves."""
    count, width = centres.shape
    leader, longest, next_longest, squares = 0, 0.0, 0.0, 0.0
    for centre in range(count):
        weight, square = totals[centre, width], 0.0
        for column in range(width if totals[centre, width + 1] and weight > 0 else 0):
            mean = totals[centre, column] / weight
            gap, centres[centre, column] = mean - centres[centre, column], mean
            square += gap * gap
        shift, squares = math.sqrt(square), squares + square
        travel[centre + 1] += shift * scale
        next_longest = max(next_longest, min(longest, shift))
        if shift > longest:
            leader, longest = centre, shift
    for centre in range(count):
        travel[centre + 1] += (next_longest if centre == leader else longest) * scale
    return squares


@summing
def measure(data: Data, state: State, first: int, stop: int) -> None:
    """Replace `expiry` by each point's squared distance from its centre."""
    for slot in range(data.chunks[first], data.chunks[stop]):
        row = np.uint64(slot)
        state.expiry[row] = _square(data.points, row, data.origin, state.centres, state.labels[row])
