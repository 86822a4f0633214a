"""Greedy k-means++: each seed is the best of a few, drawn by squared distance from the others."""

from typing import Any, NamedTuple

import numpy as np

from lodeflow.cluster.arrays import Floats, Ints, Singles
from lodeflow.compiling import lean
from lodeflow.lanes import WIDTH, filled, if_less, load, load_across, multiply_add, store
from lodeflow.threads import pool, split

LEAST_CELLS_TO_SHARE = 200_000


class Trial(NamedTuple):
    """Rows are padded to a whole number of WIDTHs, with no weight."""

    sketch: Singles  # the points, and three spare rows
    rows: Ints
    weights: Singles
    costs: Singles  # per row: its weight times the squared distance from its nearest seed
    outcomes: Singles  # per candidate: the costs if it became a seed


def choose_seeds(sketch: Singles, weights: Floats, k: int, random: np.random.RandomState) -> Ints:
    count, tries = len(weights), 2 + int(np.log(k))
    length = count + -count % WIDTH
    trial = Trial(
        sketch,
        np.minimum(np.arange(length), count - 1),
        np.zeros(length, np.float32),
        np.full(length, np.inf, np.float32),
        np.empty((tries, length), np.float32),
    )
    trial.weights[:count] = weights / weights.max()
    seeds, odds = np.empty(k, np.int64), trial.weights
    for seed in range(k):
        candidates = _draw(odds, random.uniform(size=tries if seed else 1)).clip(max=count - 1)
        _try_all(trial, candidates)
        best = np.argmin(trial.outcomes[: len(candidates)].sum(axis=1))
        seeds[seed], trial.costs[:], odds = candidates[best], trial.outcomes[best], trial.costs
    return seeds


def _draw(odds: Singles, uniforms: Floats) -> Ints:
    totals = np.cumsum(odds, dtype=float)
    return np.asarray(np.searchsorted(totals, uniforms * totals[-1]))


def _try_all(trial: Trial, candidates: Ints) -> None:
    def attempt(bounds: tuple[int, int]) -> None:
        _try(trial, candidates, np.empty((trial.sketch.shape[1] + 3, WIDTH), np.float32), *bounds)

    blocks = len(trial.rows) // WIDTH
    if trial.sketch.size < LEAST_CELLS_TO_SHARE:
        attempt((0, blocks))
    else:
        list(pool().map(attempt, split(blocks)))


@lean
def _try(trial: Trial, candidates: Ints, tile: Any, first: int, stop: int) -> None:
    sketch, rows, weights, costs, outcomes = trial
    for place in range(first * WIDTH, stop * WIDTH, WIDTH):
        for quad in range((sketch.shape[1] + 3) // 4):
            columns = load_across(sketch, rows, place, 4 * quad)
            for column in range(4):
                store(tile, (4 * quad + column) * WIDTH, columns[column])
        for candidate in range(len(candidates)):
            squares, row = filled(np.float32(0)), np.uint64(candidates[candidate])
            for column in range(sketch.shape[1]):
                gaps = load(tile, column * WIDTH) - sketch[row, column]
                squares = multiply_add(gaps, gaps, squares)
            new, old = squares * load(weights, place), load(costs, place)
            store(outcomes, candidate * len(rows) + place, if_less(new, old, new, old))
