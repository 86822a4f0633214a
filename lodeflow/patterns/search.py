"""The outer loops of every miner: threads, progress, Ctrl-C, the budget, and `top_k`."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from contextlib import contextmanager
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from lodeflow import progress, resources, threads
from lodeflow.arrays import Bools, Int32s
from lodeflow.config.mining import LARGEST_COUNT, MiningSettings
from lodeflow.errors import BudgetError
from lodeflow.patterns.runs import runs_of
from lodeflow.sharing import share

MOST_PATTERNS = 50_000_000
BYTES_PER_PATTERN = 400  # a result row of 15 text items, with its trie node
PIECES_PER_THREAD = 16
# A search that is still going after so long is asked for its size, and refused if far too large.
PATIENCE_SECONDS = 3.0
HOPELESS = 4
ADVICE_SECONDS = 2.0
FAR = 8

Piece = TypeVar("Piece")
Found = TypeVar("Found")


class Output(NamedTuple):
    """Where a kernel writes rows of three numbers.

    A kernel returns how many it wrote, or -1 once `rows` is full or `halt[0]` is set.
    """

    rows: Int32s
    halt: Bools


Kernel = Callable[[tuple[int, int], Output], int]  # it does the range (first, stop) of a search


class Quota(NamedTuple):
    """What one attempt at mining looks for, and how much it may find."""

    min_count: int
    max_length: int
    most: int
    deadline: float = inf  # on the monotonic clock; only trials for advice have one

    def refusal(self, noun: str) -> BudgetError:
        return BudgetError(f"There are more than {self.most:,} {noun}.")

    def check(self, count: int, noun: str) -> None:
        if count > self.most or time.monotonic() > self.deadline:
            raise self.refusal(noun)


def pieces_of(count: int, least: int = 1) -> list[tuple[int, int]]:
    """Enough to even out uneven work, though of at `least` so many if each is little."""
    fitting = count // (least * threads.thread_count())
    return threads.split(count, min(PIECES_PER_THREAD, fitting + 1))


@contextmanager
def halt_flag() -> Iterator[Bools]:
    """A flag that tells running kernels to give up once the block is left, as on Ctrl-C."""
    halt = np.zeros(1, np.bool_)
    try:
        yield halt
    finally:
        halt[0] = True


def for_each(work: Callable[[Piece], object], pieces: Sequence[Piece]) -> None:
    """Unlike in `share`, the caller only waits, and so can raise a `halt_flag` at once."""
    for _ in threads.pool().map(work, pieces):
        pass


def collect(
    noun: str,
    kernel: Kernel,
    pieces: Sequence[tuple[int, int]],
    quota: Quota,
    *,
    room: int | None = None,
    is_past: Callable[[int], bool] | None = None,
) -> Int32s:
    """Run `kernel` on all pieces side by side, and join the rows in the pieces' order.

    Rows that end in 0 are no results, but need `room` too. `is_past(n)` estimates whether there
    will be more than n.
    """

    waiting = deque([*range(len(pieces)), *[None] * threads.thread_count()])
    results: dict[int, Int32s] = {}
    found: list[int] = []

    def work() -> None:
        # The system backs only the pages that get written, so kernels need no growing buffer.
        rows = np.empty((room or quota.most, 3), np.int32)
        while not halt[0] and (place := waiting.popleft()) is not None:
            if (written := kernel(pieces[place], Output(rows, halt))) < 0:
                raise quota.refusal(noun)
            results[place], rows = rows[:written], rows[written:]
            found.append(int(np.count_nonzero(results[place][:, 2])) if room else written)

    with halt_flag() as halt:
        if is_past:  # so that the wait for the compiler does not count against the search
            kernel((0, 0), Output(np.empty((0, 3), np.int32), halt))
        pending = {threads.pool().submit(work) for _ in range(threads.thread_count())}
        began = time.monotonic()
        while pending:
            progress.report(f"mining {noun}", len(found), len(pieces))
            done, pending = wait(pending, 0.1, FIRST_EXCEPTION)
            for future in done:
                future.result()
            quota.check(sum(found), noun)
            if pending and is_past and time.monotonic() > began + PATIENCE_SECONDS:
                is_hopeless, is_past = is_past(HOPELESS * quota.most), None
                if is_hopeless:
                    raise BudgetError(
                        f"By a sample, there are far more than {quota.most:,} {noun}."
                    )

    joined = np.empty((sum(map(len, results.values())), 3), np.int32)
    ends = np.cumsum([len(results[place]) for place in range(len(pieces))], dtype=np.int64)

    def copy(rows: slice) -> None:
        for place in np.flatnonzero((ends > rows.start) & (ends <= rows.stop)).tolist():
            joined[ends[place] - len(results[place]) : ends[place]] = results[place]

    share(copy, runs_of(len(joined)))
    return joined


def solve(
    settings: MiningSettings,
    population: int,
    attempt: Callable[[Quota], Found],
    counts_of: Callable[[Found], Int32s],
) -> Found:
    """Mine at the settings' threshold, or find it for `top_k`. A refusal says what would fit."""
    fits_in_memory = resources.whole_budget() // BYTES_PER_PATTERN
    quota = Quota(
        settings.least_count(population),
        settings.max_length or LARGEST_COUNT,
        settings.max_patterns or min(MOST_PATTERNS, fits_in_memory),
    )
    try:
        if settings.top_k:
            least = _threshold_for(
                settings.top_k,
                population,
                lambda count: counts_of(attempt(quota._replace(min_count=count))),
            )
            quota = quota._replace(min_count=least)
        return attempt(quota)
    except BudgetError as error:
        refusal = str(error)
    advice = _advice(settings, population, quota, attempt)
    if quota.most == fits_in_memory:
        advice += " A higher memory_limit would hold more."
    raise BudgetError(f"{refusal} {advice}")


def _threshold_for(top_k: int, population: int, counts_at: Callable[[int], Int32s]) -> int:
    too_low, too_high = 0, population + 1
    refusal, found = None, 0
    while too_high - too_low > 1:
        # Results multiply as the threshold falls, so it falls gently until one is too large. It is
        # halved only where the data is sparse and the results are still few.
        is_far = FAR * found < top_k and FAR * too_high < population
        lower = max(1, too_high // 2 if is_far else too_high * 3 // 4)
        trial = (too_low + too_high) // 2 if refusal else lower
        try:
            counts = counts_at(trial)
        except BudgetError as error:
            too_low, refusal = trial, str(error)
            continue
        if len(counts) >= top_k:
            return int(np.partition(counts, -top_k)[-top_k])
        too_high, found = trial, len(counts)
    if refusal:
        raise BudgetError(refusal)
    return 1


def _advice(
    settings: MiningSettings,
    population: int,
    quota: Quota,
    attempt: Callable[[Quota], object],
) -> str:
    """Try shorter patterns and higher thresholds for a moment, and name those that worked."""

    def last_that_fits(field: str, values: Sequence[int]) -> int | None:
        trial = quota._replace(deadline=time.monotonic() + ADVICE_SECONDS)
        fitting = None
        for value in values:
            try:
                attempt(trial._replace(**{field: value}))
            except BudgetError:
                break
            fitting = value
        return fitting

    if settings.top_k:
        return "So many are tied. Lower top_k, or set max_length."
    options = []
    lengths = range(max(2, settings.min_length), min(quota.max_length, 30))
    if length := last_that_fits("max_length", lengths):
        options.append(f"max_length={length}")
    doublings = [more for n in range(31, 0, -1) if (more := quota.min_count << n) <= population]
    if count := last_that_fits("min_count", doublings):
        share = f" (min_support={count / population:.3g})" * (settings.min_support is not None)
        options.append(f"min_count={count}{share}")
    return (
        f"It would fit with {' or '.join(options)}."
        if options
        else "Raise the threshold, or set max_length."
    )
