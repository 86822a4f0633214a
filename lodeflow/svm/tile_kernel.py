"""Kernel values, a tile at a time: some source rows against a panel of target rows.

A target has a lane to itself, so its result does not depend on which others share its panel.
"""

from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lodeflow.arrays import Floats, Ints
from lodeflow.compiling import inner, lean, outlined
from lodeflow.lanes import (
    RUN_BYTES,
    WIDTH,
    if_less,
    like,
    load,
    load_across,
    load_line,
    load_run,
    multiply_add,
    power_of_two,
    store,
    width_of,
)

RBF, POLYNOMIAL, SIGMOID = range(3)
PANEL = 64  # the most targets in a panel; outputs are padded to a multiple of it
TILE = 24  # sources in a tile, a multiple of the six that are multiplied at once
WIDEST_WITH_ALL_SLOTS = 200  # clearing these is quicker than finding which are in use
# Past this, |x|² + |z|² - 2x·z has lost too many digits even in double precision.
LARGEST_EXPANDED = 1e6
NEGLIGIBLE_SQUARE = 128.0

Reals = NDArray[Any]  # single or double precision


class Rows(NamedTuple):
    """Points scaled so that gamma is in their dot products.

    Dense ones have no `starts`. The `values` of sparse ones are a single line.
    """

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
    """For each group of sources, a line of sums for each line of weights.

    With no weights, it is the matrix that gets a line for each source.
    """

    groups: Ints  # their bounds among the picked sources
    weights: Reals
    sums: Floats
    matrix: Reals


class Room(NamedTuple):
    """What one thread needs to evaluate the kernel."""

    tile: Reals  # a line for each source, and two spare ones
    panel: Reals  # the targets' values, as (column, lane)
    lanes: Ints  # the target in each lane

    @classmethod
    def for_targets(cls, targets: Rows) -> "Room":
        dtype, across = targets.values.dtype, RUN_BYTES // targets.values.itemsize
        columns = min(targets.width, targets.values.size + WIDEST_WITH_ALL_SLOTS) + 1
        tile, panel = np.empty((TILE + 2) * across, dtype), np.empty(columns * across, dtype)
        return cls(tile, panel, np.empty(across, np.int64))


class Lines(NamedTuple):
    """The kernel matrix of a block. Without `panels` it is whole; with, it is filled on demand."""

    matrix: Reals
    diagonal: Reals
    work: Reals  # four lines of room for the solver
    numbers: Ints  # each row's line in the matrix, or -1; and last, how many lines are filled
    formula: Formula
    panels: Reals  # the rows' values, as (panel, column, lane)
    halves: Reals
    columns: NDArray[np.uint32]  # room to list those of one row that are not zero

    @classmethod
    def whole(cls, matrix: Reals) -> Self:
        diagonal, numbers = matrix.diagonal().copy(), np.arange(len(matrix))
        work = np.empty((4, matrix.shape[1]), matrix.dtype)
        return cls(matrix, diagonal, work, numbers, *_no_panels(matrix.dtype))


@cache
def _no_panels(dtype: Any) -> tuple[Formula, Reals, Reals, NDArray[np.uint32]]:
    return (
        Formula(RBF, 0.0, 0),
        np.empty((0, 0, 0), dtype),
        np.empty(0, dtype),
        np.empty(0, np.uint32),
    )


@inner
def _pack_dense(table: Reals, chosen: Ints, panel: Reals) -> None:
    """`chosen` has a row for every lane."""
    across, quads = width_of(load_run(panel, 0)), table.shape[1] - table.shape[1] % 4
    for lane in range(0, across, WIDTH):
        for column in range(0, quads, 4):
            for step, cells in enumerate(load_across(table, chosen, lane, column)):
                store(panel, (column + step) * across + lane, cells)
    for column in range(quads, table.shape[1]):
        for lane in range(across):
            panel[np.uint64(column * across + lane)] = table[np.uint64(chosen[lane]), column]


@inner
def _pack_sparse(
    rows: Rows, chosen: Ints, first: int, stop: int, panel: Reals, slots: NDArray[np.uint32]
) -> None:
    """Give a slot to each column that these rows use. The others share slot 0, of zeros."""
    zeros = like(load_run(panel, 0), 0)
    store(panel, 0, zeros)
    used = 0
    if rows.width <= WIDEST_WITH_ALL_SLOTS:
        for column in range(rows.width):
            used += width_of(zeros)
            slots[column] = used
            store(panel, used, zeros)
    for place in range(first, stop):
        for entry in range(rows.starts[chosen[place]], rows.starts[chosen[place] + 1]):
            column = rows.columns[np.uint64(entry)]
            if slots[column] == 0:
                used += width_of(zeros)
                slots[column] = used
                store(panel, used, zeros)
            panel[np.uint64(slots[column] + place - first)] = rows.values[0, np.uint64(entry)]


@inner
def _multiply_dense(
    rows: Rows, chosen: Ints, first: int, stop: int, panel: Reals, tile: Reals
) -> None:
    zeros, across = like(load_line(panel, 0), 0), width_of(load_run(panel, 0))
    values, last = rows.values, stop - 1
    for place in range(first, stop, 6):
        row0 = np.uint64(chosen[place])
        row1 = np.uint64(chosen[min(place + 1, last)])
        row2 = np.uint64(chosen[min(place + 2, last)])
        row3 = np.uint64(chosen[min(place + 3, last)])
        row4 = np.uint64(chosen[min(place + 4, last)])
        row5 = np.uint64(chosen[min(place + 5, last)])
        for lane in range(0, across, width_of(zeros)):
            dots0 = dots1 = dots2 = dots3 = dots4 = dots5 = zeros
            for column in range(rows.width):
                cells, at = load_line(panel, column * across + lane), np.uint64(column)
                dots0 = multiply_add(cells, values[row0, at], dots0)
                dots1 = multiply_add(cells, values[row1, at], dots1)
                dots2 = multiply_add(cells, values[row2, at], dots2)
                dots3 = multiply_add(cells, values[row3, at], dots3)
                dots4 = multiply_add(cells, values[row4, at], dots4)
                dots5 = multiply_add(cells, values[row5, at], dots5)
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
            dots = multiply_add(load_run(panel, slots[rows.columns[at]]), rows.values[0, at], dots)
        store(tile, (place - first) * width_of(dots), dots)


@inner
def _value(formula: Formula, dots: Any, halves: Any) -> Any:
    if formula.kind == RBF:
        return power_of_two(dots - halves)
    base, power = dots + formula.offset, like(dots, 1)
    if formula.kind == SIGMOID:
        return 1 - 2 / (power_of_two(if_less(base, 64, base, 64)) + 1)
    for _ in range(formula.degree):
        power = power * base
    return power


@inner
def _apply(
    formula: Formula, halves: Reals, chosen: Ints, first: int, stop: int, tile: Reals
) -> None:
    """Turn dot products into kernel values. The tile's spare line holds the targets' halves."""
    across, step = width_of(load_run(tile, 0)), width_of(load_line(tile, 0))
    for place in range(first, stop):
        own = halves[np.uint64(chosen[np.uint64(place)])]
        for lane in range(0, across, step):
            at, both = (place - first) * across + lane, load_line(tile, TILE * across + lane) + own
            store(tile, at, _value(formula, load_line(tile, at), both))


@inner
def line_of(lines: Lines, row: int) -> int:
    """The number of the row's line, which is computed if this is its first use."""
    if lines.numbers[row] < 0:
        _fill_line(lines, row)
    return int(lines.numbers[row])


@outlined
def _fill_line(lines: Lines, row: int) -> None:
    number = lines.numbers[row] = lines.numbers[-1]
    lines.numbers[-1] += 1
    (count, width, across), matrix = lines.panels.shape, lines.matrix
    start, own = number * matrix.shape[1], lines.panels[row // across, :, row % across]
    terms = 0
    for column in range(width):
        lines.columns[terms] = column
        terms += own[column] != 0
    for panel in range(count):
        dots = like(load_run(matrix, 0), 0)
        for term in range(terms):
            used = lines.columns[term]
            cells = load_run(lines.panels, (panel * width + used) * across)
            dots = multiply_add(cells, own[used], dots)
        store(matrix, start + panel * across, dots)
    for at in range(0, matrix.shape[1], width_of(load_line(matrix, 0))):
        halves = load_line(lines.halves, at) + lines.halves[row]
        store(matrix, start + at, _value(lines.formula, load_line(matrix, start + at), halves))


@inner
def _fold(output: Output, group: int, first: int, stop: int, corner: int, tile: Reals) -> None:
    across, spare = width_of(load_run(tile, 0)), (TILE + 1) * width_of(load_run(tile, 0))
    for line in range(len(output.weights)):
        totals = like(load_run(tile, 0), 0)
        for place in range(first, stop):
            cells = load_run(tile, (place - first) * across)
            totals = multiply_add(cells, output.weights[line, np.uint64(place)], totals)
        store(tile, spare, totals)
        for lane in range(0, across, WIDTH):
            at = (group * len(output.weights) + line) * output.sums.shape[1] + corner + lane
            store(output.sums, at, load(output.sums, at) + load(tile, spare + lane))


@inner
def _dense_square(sources: Rows, source: int, targets: Rows, target: int) -> float:
    total = 0.0
    for column in range(sources.width):
        step = sources.values[source, column] - targets.values[target, column]
        total += step * step
    return total


@inner
def _sparse_square(sources: Rows, source: int, targets: Rows, target: int) -> float:
    total, width = 0.0, sources.width
    left, right = sources.starts[source], targets.starts[target]
    while True:
        own = sources.columns[left] if left < sources.starts[source + 1] else width
        other = targets.columns[right] if right < targets.starts[target + 1] else width
        if own == width and other == width:
            return total
        step = sources.values[0, left] if own <= other else 0.0
        step -= targets.values[0, right] if other <= own else 0.0
        total += step * step
        left, right = left + (own <= other), right + (other <= own)


@lean
def evaluate(
    formula: Formula,
    sources: Rows,
    picked: Ints,
    targets: Rows,
    wanted: Ints,
    span: tuple[int, int],
    output: Output,
    room: Room,
    slots: NDArray[np.uint32] | None,
) -> None:
    """Fill the output's columns in `span`, from the `picked` sources and the `wanted` targets.

    Sparse rows have `slots`, in which the columns in use are noted. Without, Numba leaves out
    their half of the code.
    """
    tile, panel, lanes = room
    across = width_of(load_run(tile, 0))
    for corner in range(span[0], span[1], across):
        edge, farthest = min(corner + across, span[1]), 0.0
        for lane in range(across):
            lanes[lane] = wanted[min(corner + lane, edge - 1)]
            tile[TILE * across + lane] = targets.halves[lanes[lane]]
            farthest = max(farthest, tile[TILE * across + lane])
        if slots is not None:
            _pack_sparse(targets, wanted, corner, edge, panel, slots)
        else:
            _pack_dense(targets.values, lanes, panel)
        group = stop = 0
        while stop < len(picked):
            while output.groups[group + 1] == stop:
                group += 1
            first, stop = stop, min(stop + TILE, output.groups[group + 1])
            if slots is not None:
                _multiply_sparse(sources, picked, first, stop, panel, slots, tile)
            else:
                _multiply_dense(sources, picked, first, stop, panel, tile)
            _apply(formula, sources.halves, picked, first, stop, tile)
            if formula.kind == RBF and farthest > LARGEST_EXPANDED:
                for lane in range(edge - corner):
                    target = wanted[corner + lane]
                    if targets.halves[target] > LARGEST_EXPANDED:
                        for place in range(first, stop):
                            if slots is not None:
                                square = _sparse_square(sources, picked[place], targets, target)
                            else:
                                square = _dense_square(sources, picked[place], targets, target)
                            value = np.exp2(-square / 2) if square < NEGLIGIBLE_SQUARE else 0.0
                            tile[(place - first) * across + lane] = value
            if len(output.weights):
                _fold(output, group, first, stop, corner, tile)
            else:
                for place in range(first, stop):
                    cells = load_run(tile, (place - first) * across)
                    store(output.matrix, place * output.matrix.shape[1] + corner, cells)
        if slots is not None and targets.width > WIDEST_WITH_ALL_SLOTS:
            for place in range(corner, edge):
                for entry in range(
                    targets.starts[wanted[place]], targets.starts[wanted[place] + 1]
                ):
                    slots[targets.columns[entry]] = 0


@lean
def scatter(rows: Rows, chosen: Ints, panels: Reals) -> None:
    """Lay out the chosen sparse rows for `Lines`, in panels of zeros."""
    count, _, across = panels.shape
    for panel in range(count):
        for lane in range(across):
            row = chosen[panel * across + lane]
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                panels[panel, rows.columns[entry], lane] = rows.values[0, entry]
