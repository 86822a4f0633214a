"""Timing contenders side by side, and checking that they agree."""

import gzip
import multiprocessing
import os
import sys
import timeit
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import polars as pl

LEAST_SPEEDUP = 2
REPEATS = 5
SECONDS_OF_REPEATS = 20
SECONDS_ALLOWED = 90

# Prepares its input, and returns the call to time and a function that digests that call's result.
Contender = Callable[..., tuple[Callable[[], Any], Callable[[Any], object]]]


class Case(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    ours: Contender
    peers: dict[str, Contender]


class Timing(NamedTuple):
    seconds: float
    digest: object


def public_lines(name: str) -> list[str]:
    """The lines of a file of the public data."""
    if not (folder := os.environ.get("LODEFLOW_PUBLIC_DATA")):
        sys.exit("Set LODEFLOW_PUBLIC_DATA to the folder that docs/performance.md describes.")
    with (gzip.open if name.endswith(".gz") else open)(Path(folder, name), "rt") as file:
        return list(file)


def digest(patterns: pl.Series, counts: pl.Series, *, ordered: bool) -> tuple[int, int]:
    """The number of patterns, and a checksum of them and their counts in any row order."""
    lengths = patterns.list.len().to_numpy().astype(np.int64)
    starts = np.cumsum(lengths) - lengths
    items = patterns.explode().cast(pl.Int64)
    if ordered:
        places = np.arange(len(items)) - np.repeat(starts, lengths)
        items = items * int(lengths.max()) + pl.Series(places)
    rows = {
        "items": np.add.reduceat(items.hash().to_numpy(), starts),
        "count": counts.cast(pl.Int64),
    }
    return len(counts), int(pl.DataFrame(rows).hash_rows().to_numpy().sum())


def compare(title: str, cases: Iterable[Case]) -> bool:
    """Print a Markdown table, and say whether every case agrees and is fast enough."""
    print(f"\n| {title} | Lodeflow, s | peers, s | speed-up | results |\n|---|---|---|---|---|")
    speedups, all_agree = [], True
    for case in cases:
        ours = _time_apart(case.ours, case.arguments)
        peers = {name: _time_apart(peer, case.arguments) for name, peer in case.peers.items()}
        finished = [timing for timing in peers.values() if timing]
        if not ours or not finished:
            sys.exit(f"{case.name}: nothing to compare.")
        agree = all(timing.digest == ours.digest for timing in finished)
        all_agree &= agree
        speedups.append(min(timing.seconds for timing in finished) / ours.seconds)
        listed = ", ".join(
            f"{name} {timing.seconds:.2f}" if timing else f"{name} did not finish"
            for name, timing in peers.items()
        )
        verdict = "agree" if agree else "DIFFER"
        row = f"| {case.name} | {ours.seconds:.3f} | {listed} | {speedups[-1]:.1f}x | {verdict} |"
        print(row, flush=True)
    print(f"\nGeometric mean: {geometric_mean(speedups):.1f}x the fastest peer.")
    return all_agree and min(speedups) >= LEAST_SPEEDUP


def _time_apart(contender: Contender, arguments: tuple[Any, ...]) -> Timing | None:
    """Time in a fresh process, so that no contender inherits another's heap or threads."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_time, (contender, arguments)).get(SECONDS_ALLOWED)
        except multiprocessing.TimeoutError:
            return None


def _time(contender: Contender, arguments: tuple[Any, ...]) -> Timing:
    """The best of a few calls. `timeit` pauses the garbage collector, which helps the peers."""
    call, summarise = contender(*arguments)
    results: list[Any] = []
    seconds = [timeit.timeit(lambda: results.append(call()), number=1)]
    while len(seconds) < REPEATS and sum(seconds[1:]) + seconds[-1] < SECONDS_OF_REPEATS:
        results.clear()
        seconds.append(timeit.timeit(lambda: results.append(call()), number=1))
    return Timing(min(seconds), summarise(results[0]))
