"""The outer loop of every miner: threads, progress, Ctrl-C, the budget, and `top_k`."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from typing import NamedTuple, TypeVar

import numpy as np
import psutil

from lodeflow import progress, threads
from lodeflow.config.mining import LARGEST_COUNT, MiningSettings
from lodeflow.errors import BudgetError
from lodeflow.patterns.arrays import Bools, Int32s

MOST_PATTERNS = 50_000_000
BYTES_PER_PATTERN = 400  # a result row of 15 text items, with its trie node
PIECES_PER_THREAD = 16

Piece = TypeVar("Piece")


class Output(NamedTuple):
    """Where a kernel writes rows of three numbers.

    A kernel returns how many it wrote, or -1 once `rows` is full or `halt[0]` is set.
    """

    rows: Int32s
    halt: Bools


def budget(settings: MiningSettings) -> int:
    """The most rows that a result may have."""
    fits_in_memory = psutil.virtual_memory().total // BYTES_PER_PATTERN
    return settings.max_patterns or min(MOST_PATTERNS, fits_in_memory)


def length_limit(settings: MiningSettings) -> int:
    """`max_length` as a number for kernels."""
    return settings.max_length or LARGEST_COUNT


def collect(
    noun: str, kernel: Callable[[Piece, Output], int], pieces: Sequence[Piece], most: int
) -> Int32s:
    """Run `kernel` on all pieces side by side, and join the rows in the pieces' order."""
    halt = np.zeros(1, np.bool_)
    too_many = BudgetError(
        f"There are more than {most:,} {noun}. Raise the threshold or set max_length; "
        "or raise max_patterns if memory allows."
    )

    def run(piece: Piece) -> Int32s:
        # The system backs only the pages that get written, so kernels need no growing buffer.
        rows = np.empty((most, 3), np.int32)
        written = kernel(piece, Output(rows, halt))
        if written < 0:
            raise too_many
        rows.resize((written, 3), refcheck=False)
        return rows

    progress.report(f"mining {noun}")
    futures = [threads.pool().submit(run, piece) for piece in pieces]
    try:
        found = 0
        for done, future in enumerate(as_completed(futures), 1):
            found += len(future.result())
            if found > most:
                raise too_many
            progress.report(f"mining {noun}", done, len(futures))
    finally:
        halt[0] = True
        for future in futures:
            future.cancel()
    return np.concatenate([np.empty((0, 3), np.int32), *(future.result() for future in futures)])


def threshold(settings: MiningSettings, population: int, counts_at: Callable[[int], Int32s]) -> int:
    """The least count of a result. `counts_at(threshold)` serves the search for `top_k`."""
    if settings.top_k is None:
        return settings.least_count(population)
    too_low, too_high = 0, population + 1
    refusal = None
    while too_high - too_low > 1:
        # Results multiply as the threshold falls, so it falls gently until one is too large.
        trial = (too_low + too_high) // 2 if refusal else max(1, too_high * 3 // 4)
        try:
            counts = counts_at(trial)
        except BudgetError as error:
            too_low, refusal = trial, error
            continue
        if len(counts) >= settings.top_k:
            return int(np.partition(counts, -settings.top_k)[-settings.top_k])
        too_high = trial
    if refusal:
        raise refusal
    return 1
