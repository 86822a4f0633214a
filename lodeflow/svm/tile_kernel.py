"""Kernel values, a tile at a time: some source rows against a panel of target rows.

A target has a lane to itself, so its result does not depend on which others share its panel.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lodeflow.cluster.arrays import Floats, Ints
from lodeflow.cluster.lanes import (
    WIDTH,
    allocating,
    if_less,
    inner,
    like,
    load,
    load_line,
    load_run,
    multiply_add,
    power_of_two,
    store,
    width_of,
)

RBF, POLYNOMIAL, SIGMOID = range(3)
PANEL = 64  # the most targets in a panel; outputs are padded to a multiple of it
TILE = 48  # sources in a tile, a multiple of the six that are multiplied at once
# Past this, |x|² + |z|² - 2x·z has lost too many digits even in double precision.
LARGEST_EXPANDED = 1e6
NEGLIGIBLE_EXPONENT = -64.0

Reals = NDArray[Any]  # single or double precision


class Rows(NamedTuple):
    """Points scaled so that gamma is in their dot products. Dense ones have no `starts`."""

    values: Reals
    columns: NDArray[np.uint32]
    starts: Ints
    halves: Reals  # half of each squared norm
    width: int


class Formula(NamedTuple):
    kind: int
    offset: float
    degree: int


class Output(NamedTuple):
    """With weights, a line of weighted sums for each of theirs; with none, a line per source."""

    weights: Reals
    sums: Floats
    matrix: Reals


@inner
def _pack_dense(rows: Rows, chosen: Ints, first: int, stop: int, panel: Reals) -> None:
    across = width_of(load_run(panel, 0))
    for lane in range(across):
        start = chosen[min(first + lane, stop - 1)] * rows.width
        for column in range(rows.width):
            panel[np.uint64(column * across + lane)] = rows.values[np.uint64(start + column)]


@inner
def _pack_sparse(
    rows: Rows, chosen: Ints, first: int, stop: int, panel: Reals, slots: NDArray[np.uint32]
) -> None:
    """Give a slot to each column that these rows use. The others share slot 0, of zeros."""
    zeros = like(load_run(panel, 0), 0)
    store(panel, 0, zeros)
    used = 0
    for place in range(first, stop):
        for entry in range(rows.starts[chosen[place]], rows.starts[chosen[place] + 1]):
            column = rows.columns[entry]
            if slots[column] == 0:
                used += width_of(zeros)
                slots[column] = used
                store(panel, used, zeros)
            panel[slots[column] + place - first] = rows.values[entry]


@inner
def _multiply_dense(
    rows: Rows, chosen: Ints, first: int, stop: int, panel: Reals, tile: Reals
) -> None:
    zeros, across = like(load_line(panel, 0), 0), width_of(load_run(panel, 0))
    values, last = rows.values, stop - 1
    for place in range(first, stop, 6):
        start0 = np.uint64(chosen[place] * rows.width)
        start1 = np.uint64(chosen[min(place + 1, last)] * rows.width)
        start2 = np.uint64(chosen[min(place + 2, last)] * rows.width)
        start3 = np.uint64(chosen[min(place + 3, last)] * rows.width)
        start4 = np.uint64(chosen[min(place + 4, last)] * rows.width)
        start5 = np.uint64(chosen[min(place + 5, last)] * rows.width)
        for lane in range(0, across, width_of(zeros)):
            dots0 = dots1 = dots2 = dots3 = dots4 = dots5 = zeros
            for column in range(rows.width):
                cells, at = load_line(panel, column * across + lane), np.uint64(column)
                dots0 = multiply_add(cells, values[start0 + at], dots0)
                dots1 = multiply_add(cells, values[start1 + at], dots1)
                dots2 = multiply_add(cells, values[start2 + at], dots2)
                dots3 = multiply_add(cells, values[start3 + at], dots3)
                dots4 = multiply_add(cells, values[start4 + at], dots4)
                dots5 = multiply_add(cells, values[start5 + at], dots5)
            corner = (place - first) * across + lane
            store(tile, corner, dots0)
            store(tile, corner + across, dots1)
            store(tile, corner + 2 * across, dots2)
            store(tile, corner + 3 * across, dots3)
            store(tile, corner + 4 * across, dots4)
            store(tile, corner + 5 * across, dots5)


@inner
def _multiply_sparse(
    rows: Rows,
    chosen: Ints,
    first: int,
    stop: int,
    panel: Reals,
    slots: NDArray[np.uint32],
    tile: Reals,
) -> None:
    for place in range(first, stop):
        dots = like(load_run(panel, 0), 0)
        for entry in range(rows.starts[chosen[place]], rows.starts[chosen[place] + 1]):
            at = np.uint64(entry)
            dots = multiply_add(load_run(panel, slots[rows.columns[at]]), rows.values[at], dots)
        store(tile, (place - first) * width_of(dots), dots)


@inner
def _apply(
    formula: Formula, halves: Reals, chosen: Ints, first: int, stop: int, tile: Reals
) -> None:
    """Turn dot products into kernel values. The tile's spare line holds the targets' halves."""
    across = width_of(load_run(tile, 0))
    for place in range(first, stop):
        at = (place - first) * across
        cells = load_run(tile, at)
        if formula.kind == RBF:
            cells = power_of_two(cells - (load_run(tile, TILE * across) + halves[chosen[place]]))
        elif formula.kind == SIGMOID:
            cells = cells + formula.offset
            cells = 1 - 2 / (power_of_two(if_less(cells, 64, cells, 64)) + 1)
        else:
            base, cells = cells + formula.offset, like(cells, 1)
            for _ in range(formula.degree):
                cells = cells * base
        store(tile, at, cells)


@inner
def _fold(output: Output, first: int, stop: int, corner: int, tile: Reals) -> None:
    across, spare = width_of(load_run(tile, 0)), (TILE + 1) * width_of(load_run(tile, 0))
    for line in range(len(output.weights)):
        totals = like(load_run(tile, 0), 0)
        for place in range(first, stop):
            cells = load_run(tile, (place - first) * across)
            totals = multiply_add(cells, output.weights[line, np.uint64(place)], totals)
        store(tile, spare, totals)
        for lane in range(0, across, WIDTH):
            at = line * output.sums.shape[1] + corner + lane
            store(output.sums, at, load(output.sums, at) + load(tile, spare + lane))


@inner
def _half_square_distance(sources: Rows, source: int, targets: Rows, target: int) -> float:
    total, width = 0.0, sources.width
    if len(sources.starts) == 0:
        for column in range(width):
            step = sources.values[source * width + column] - targets.values[target * width + column]
            total += step * step
        return total / 2
    left, right = sources.starts[source], targets.starts[target]
    while True:
        own = sources.columns[left] if left < sources.starts[source + 1] else width
        other = targets.columns[right] if right < targets.starts[target + 1] else width
        if own == width and other == width:
            return total / 2
        step = sources.values[left] if own <= other else 0.0
        step -= targets.values[right] if other <= own else 0.0
        total += step * step
        left, right = left + (own <= other), right + (other <= own)


@allocating
def evaluate(
    formula: Formula,
    sources: Rows,
    picked: Ints,
    targets: Rows,
    wanted: Ints,
    span: tuple[int, int],
    slots: NDArray[np.uint32],
    output: Output,
) -> None:
    """Fill the output's columns in `span`, from the `picked` sources and the `wanted` targets."""
    across, is_sparse = width_of(load_run(sources.values, 0)), len(sources.starts) > 0
    tile = np.empty((TILE + 2) * across, sources.values.dtype)
    panel = np.empty((min(targets.width, len(targets.values)) + 1) * across, tile.dtype)
    for corner in range(span[0], span[1], across):
        edge, farthest = min(corner + across, span[1]), 0.0
        for lane in range(across):
            tile[TILE * across + lane] = targets.halves[wanted[min(corner + lane, edge - 1)]]
            farthest = max(farthest, tile[TILE * across + lane])
        if is_sparse:
            _pack_sparse(targets, wanted, corner, edge, panel, slots)
        else:
            _pack_dense(targets, wanted, corner, edge, panel)
        for first in range(0, len(picked), TILE):
            stop = min(first + TILE, len(picked))
            if is_sparse:
                _multiply_sparse(sources, picked, first, stop, panel, slots, tile)
            else:
                _multiply_dense(sources, picked, first, stop, panel, tile)
            _apply(formula, sources.halves, picked, first, stop, tile)
            if formula.kind == RBF and farthest > LARGEST_EXPANDED:
                for lane in range(edge - corner):
                    target = wanted[corner + lane]
                    if targets.halves[target] > LARGEST_EXPANDED:
                        for place in range(first, stop):
                            half = _half_square_distance(sources, picked[place], targets, target)
                            value = np.exp2(-half) if -half > NEGLIGIBLE_EXPONENT else 0.0
                            tile[(place - first) * across + lane] = value
            if len(output.weights):
                _fold(output, first, stop, corner, tile)
            else:
                for place in range(first, stop):
                    cells = load_run(tile, (place - first) * across)
                    store(output.matrix, place * output.matrix.shape[1] + corner, cells)
        if is_sparse:
            for place in range(corner, edge):
                for entry in range(
                    targets.starts[wanted[place]], targets.starts[wanted[place] + 1]
                ):
                    slots[targets.columns[entry]] = 0
