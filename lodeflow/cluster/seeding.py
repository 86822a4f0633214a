"""Greedy k-means++: each seed is the best of a few, drawn by squared distance from the others."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints, Singles
from lodeflow.compiling import lean
from lodeflow.lanes import (
    WIDTH,
    filled,
    if_less,
    load,
    load_across,
    multiply_add,
    store,
    total,
)
from lodeflow.sharing import share
from lodeflow.threads import split

LEAST_CELLS_TO_SHARE = 200_000
BLOCK = 16 * WIDTH  # rows whose costs are totalled, so that a draw can pass over them


class Trial(NamedTuple):
    """Rows are padded to a whole number of BLOCKs, with no weight."""

    sketch: Singles  # the points, and three spare rows
    rows: Ints
    weights: Singles
    candidates: Ints
    # If a candidate became a seed, each row's weight times its squared distance from the nearest.
    costs: Singles  # (candidate, row)
    totals: Floats  # (candidate, block)


def choose_seeds(sketch: Singles, weights: Floats, k: int, random: np.random.RandomState) -> Ints:
    count, tries = len(weights), 2 + int(np.log(k))
    length = count + -count % BLOCK
    trial = Trial(
        sketch,
        np.minimum(np.arange(length), count - 1),
        np.zeros(length, np.float32),
        np.empty(tries, np.int64),
        np.full((tries, length), np.inf, np.float32),
        np.empty((tries, length // BLOCK)),
    )
    trial.weights[:count] = weights / weights.max()
    shares = (
        split(length // BLOCK) if sketch.size >= LEAST_CELLS_TO_SHARE else [(0, length // BLOCK)]
    )
    odds, totals = trial.weights, trial.weights.reshape(-1, BLOCK).sum(axis=1, dtype=float)
    seeds, best = np.empty(k, np.int64), 0

    def attempt(blocks: tuple[int, int]) -> None:
        _try(trial, best, np.empty((sketch.shape[1] + 3, WIDTH), np.float32), *blocks)

    for seed in range(k):
        # The first seed has no rivals.
        draws = random.random_sample(tries) if seed else np.full(tries, random.random_sample())
        _draw(odds, totals, draws, trial.rows, trial.candidates)
        trial.totals.fill(0)
        share(attempt, shares)
        best = int(trial.totals.sum(axis=1).argmin())
        seeds[seed], odds, totals = trial.candidates[best], trial.costs[best], trial.totals[best]
    return seeds


@lean
def _draw(odds: Singles, totals: Floats, draws: Floats, rows: Ints, candidates: Ints) -> None:
    """`totals` has the odds of each block, and `draws` are between 0 and 1."""
    whole = 0.0
    for block in range(len(totals)):
        whole += totals[block]
    for draw in range(len(draws)):
        left, block = draws[draw] * whole, 0
        while block < len(totals) - 1 and left >= totals[block]:
            left, block = left - totals[block], block + 1
        chosen = place = block * BLOCK
        while left >= 0 and place < (block + 1) * BLOCK:
            chosen = place if odds[place] > 0 else chosen
            left, place = left - odds[place], place + 1
        candidates[draw] = rows[chosen]


@lean
def _try(trial: Trial, last: int, tile: Singles, first: int, stop: int) -> None:
    """Work out the costs in these blocks, from those of the `last` candidate to become a seed."""
    sketch, rows, weights, candidates, costs, totals = trial
    for place in range(first * BLOCK, stop * BLOCK, WIDTH):
        for quad in range((sketch.shape[1] + 3) // 4):
            columns = load_across(sketch, rows, place, 4 * quad)
            for column in range(4):
                store(tile, (4 * quad + column) * WIDTH, columns[column])
        old, block = load(costs, last * len(rows) + place), np.uint64(place // BLOCK)
        for candidate in range(len(candidates)):
            squares, row = filled(np.float32(0)), np.uint64(candidates[candidate])
            for column in range(sketch.shape[1]):
                gaps = load(tile, column * WIDTH) - sketch[row, column]
                squares = multiply_add(gaps, gaps, squares)
            new = squares * load(weights, place)
            new = if_less(new, old, new, old)
            store(costs, candidate * len(rows) + place, new)
            totals[candidate, block] += total(new)
