"""Time and memory from 1.5 to 150 million lines."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.harness import PROGRAM, run_child
from benchmarks.purchases import COLUMNS
from lodeflow.store.store import Store

SIZES = (1_500_000, 15_000_000, 150_000_000)
LINES_TO_WARM_UP = 100_000
MINERS = ("rules", "sequences")
MEMORY_LIMIT = 4 * 10**9
MOST_GROWTH = 12
SECONDS_BETWEEN_LOOKS = 0.5
STEPS = {
    "rules": {"kind": "rules", "min_support": 0.001, "min_confidence": 0.3, "max_length": 3},
    "sequences": {"kind": "sequences", "min_support": 0.04, "max_gap": "60d", "max_length": 3},
    "features": {"kind": "features"},
    "kmeans": {"kind": "segments", "input": "features", "method": "kmeans", "k": 4},
}


class Measure(NamedTuple):
    seconds: float  # of the step, as the run records it
    command_seconds: float
    peak_bytes: int  # of the command and Prefect's server
    scratch_bytes: int


def make_project(folder: Path, lines: int) -> None:
    run_child([sys.executable, "-m", "benchmarks.purchases", folder / "data/inbox", lines])
    configure(folder)


def configure(folder: Path, mining_method: str = "auto") -> None:
    source = {"kind": "transactions", "path": "data/inbox", "columns": COLUMNS}
    steps = {name: {"input": "ingest"} | step for name, step in STEPS.items()}
    steps |= {name: steps[name] | {"method": mining_method} for name in MINERS}
    document = {"sources": {"ingest": source}, "steps": steps, "memory_limit": MEMORY_LIMIT}
    (folder / "lodeflow.yaml").write_text(json.dumps(document))


@contextmanager
def prefect_server() -> Iterator[int]:
    """One server for all runs. Yields its memory."""
    from lodeflow.flows.server import embedded_server

    with embedded_server() as url:
        os.environ["PREFECT_API_URL"] = url
        try:
            yield max(child.memory_info().rss for child in psutil.Process().children())
        finally:
            del os.environ["PREFECT_API_URL"]


def measure(folder: Path, step: str, server_bytes: int) -> Measure:
    """`lodeflow run STEP`, in a fresh process."""
    store, scratch = Store.of_project(folder), 0
    with ThreadPoolExecutor(1) as aside:
        running = aside.submit(run_child, [PROGRAM, "run", step], folder)
        while not wait([running], SECONDS_BETWEEN_LOOKS).done:
            scratch = max(scratch, bytes_in(store.scratch))
    child = running.result()
    (record,) = store.runs(store.state(), last=1)
    (seconds,) = (outcome.seconds for outcome in record.outcomes if outcome.step == step)
    return Measure(seconds, child.seconds, int(child.peak_gb * 1e9) + server_bytes, scratch)


def bytes_in(folder: Path) -> int:
    try:
        return sum(path.stat().st_size for path in folder.rglob("*"))
    except OSError:  # a file went while it was being counted
        return 0


def compile_kernels() -> None:
    """Those for lines in memory and those for partitions, so that no size pays for them."""
    with TemporaryDirectory() as folder:
        make_project(Path(folder), LINES_TO_WARM_UP)
        for method in ("auto", "levelwise"):
            configure(Path(folder), method)
            run_child([PROGRAM, "run"], Path(folder))


def run_sizes(sizes: Sequence[int] = SIZES) -> bool:
    """The largest size needs 27 GB of disk in the temporary folder."""
    names = ["ingest", *STEPS]
    found: list[dict[str, Measure]] = []
    print(
        "\n| lines | step | step, s | command, s | peak memory, GB | scratch, GB |\n" + "|---" * 6
    )
    with prefect_server() as server_bytes:
        compile_kernels()
        for lines in sizes:
            with TemporaryDirectory() as folder:
                make_project(Path(folder), lines)
                found.append({name: measure(Path(folder), name, server_bytes) for name in names})
            for name, each in found[-1].items():
                print(row(lines, name, each), flush=True)
    growth = {
        n: [big[n].seconds / small[n].seconds for small, big in pairwise(found)] for n in names
    }
    print("\n| step | growth |\n|---|---|")
    for name, ratios in growth.items():
        print(f"| {name} | {', '.join(f'{ratio:.1f}x' for ratio in ratios)} |")
    peak = max(each.peak_bytes for measures in found for each in measures.values())
    return max(map(max, growth.values())) <= MOST_GROWTH and peak <= MEMORY_LIMIT


def row(lines: int, name: str, each: Measure) -> str:
    return (
        f"| {lines:,} | {name} | {each.seconds:.1f} | {each.command_seconds:.1f} | "
        f"{each.peak_bytes / 1e9:.2f} | {each.scratch_bytes / 1e9:.2f} |"
    )


SUITES = {"scaling": run_sizes}
