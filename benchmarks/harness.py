"""Timing contenders side by side, and checking that they agree."""

import gzip
import multiprocessing
import os
import subprocess
import sys
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
import polars as pl

COMPILING_SECONDS = 4
MOST_CALLS = 200
SECONDS_OF_REPEATS = 1
SECONDS_ALLOWED = 120
PROGRAM = Path(sys.executable).with_name("lodeflow")

# A child's peak memory starts at its parent's, so a parent that holds nothing stands in between.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds, used = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
print("", seconds, used.ru_utime + used.ru_stime, used.ru_maxrss, end="")
sys.exit(status)
"""

# Prepares its input, and returns the call to time and a function that digests that call's result.
Contender = Callable[..., tuple[Callable[[], Any], Callable[[Any], object]]]


class Case(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    ours: dict[str, Contender]
    peers: dict[str, Contender]


class Timing(NamedTuple):
    seconds: float
    digest: object


class Child(NamedTuple):
    """What a command cost, and what it printed."""

    seconds: float
    cpu_seconds: float
    peak_gb: float  # of its largest process
    stdout: str
    stderr: str


def run_child(command: Sequence[object], cwd: Path | None = None, **environment: object) -> Child:
    """Run a command to its end. If it fails, so does the benchmark."""
    words = list(map(str, command))
    ended = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *words],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
    )
    if ended.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{ended.stderr}")
    printed, seconds, cpu_seconds, peak = ended.stdout.rsplit(" ", 3)
    peak_gb = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Child(float(seconds), float(cpu_seconds), peak_gb, printed, ended.stderr)


def cases_of(
    min_counts: dict[str, int], ours: dict[str, Contender], peers: dict[str, Contender]
) -> list[Case]:
    return [Case(f"{name}, count {n}", (name, n), ours, peers) for name, n in min_counts.items()]


def public_path(name: str) -> Path:
    """A file or folder of the public data."""
    if not (folder := os.environ.get("LODEFLOW_PUBLIC_DATA")):
        raise OSError("Set LODEFLOW_PUBLIC_DATA to the folder that docs/performance.md describes.")
    return Path(folder, name)


def public_lines(name: str) -> list[str]:
    with (gzip.open if name.endswith(".gz") else open)(public_path(name), "rt") as file:
        return list(file)


def print_header(*titles: str) -> None:
    """Begin a Markdown table."""
    print(f"\n| {' | '.join(titles)} |\n{'|---' * len(titles)}|")


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def best_of(call: Callable[[], Any], seconds: float = 1.0) -> tuple[float, Any]:
    """The best time of the calls that begin within `seconds`, and the last result.

    A first call of a few seconds is repeated all the same, since it may have been compiling.
    `timeit` pauses the garbage collector, which helps peers that make Python objects.
    """
    results: list[Any] = []
    times: list[float] = []
    while len(times) < MOST_CALLS and sum(times) < (
        COMPILING_SECONDS if len(times) == 1 else seconds
    ):
        results.clear()
        times.append(timeit.timeit(lambda: results.append(call()), number=1))
    return min(times), results[0]


@cache
def process_of(contender: str) -> ProcessPoolExecutor:
    """A lasting process for each, so that none inherits another's heap or threads."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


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


def compare(title: str, cases: list[Case], least_speedup: float = 0) -> bool:
    """Print a Markdown table, and say whether all results agree and no case is too slow."""
    ways = list(cases[0].ours)
    print_header(title, "peers, s", *ways, "results")
    speedups, all_agree = [], True
    for case in cases:
        peers = {name: _time_apart(peer, case.arguments) for name, peer in case.peers.items()}
        theirs = [timing for timing in peers.values() if timing]
        ours = [timing for way in ways if (timing := _time_apart(case.ours[way], case.arguments))]
        if len(ours) < len(ways) or not theirs:
            sys.exit(f"{case.name}: nothing to compare.")
        agree = len({timing.digest for timing in ours + theirs}) == 1
        all_agree &= agree
        speedups.append([min(peer.seconds for peer in theirs) / timing.seconds for timing in ours])
        cells = [
            case.name,
            ", ".join(
                f"{name} {f'{t.seconds:.3g}' if t else 'unfinished'}" for name, t in peers.items()
            ),
            *(
                f"{t.seconds:.3g} s, {ratio:.1f}x"
                for t, ratio in zip(ours, speedups[-1], strict=True)
            ),
            "agree" if agree else "DIFFER",
        ]
        print_row(*cells)
    means = [f"{geometric_mean(column):.1f}x" for column in zip(*speedups, strict=True)]
    print_row("geometric mean", "", *means, "")
    return all_agree and min(first for first, *_ in speedups) >= least_speedup


def _time_apart(contender: Contender, arguments: tuple[Any, ...]) -> Timing | None:
    """Time in a fresh process, so that no contender inherits another's heap or threads."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_time, (contender, arguments)).get(SECONDS_ALLOWED)
        except multiprocessing.TimeoutError:
            return None


def _time(contender: Contender, arguments: tuple[Any, ...]) -> Timing:
    call, summarise = contender(*arguments)
    call()  # it may load or compile code
    seconds, result = best_of(call, SECONDS_OF_REPEATS)
    return Timing(seconds, summarise(result))
