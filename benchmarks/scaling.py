"""Time and memory from 1.5 to 150 million lines, and the gain from a second Dask worker."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple

import psutil

from benchmarks.purchases import COLUMNS
from lodeflow.store.store import Store

SIZES = (1_500_000, 15_000_000, 150_000_000)
MEMORY_LIMIT = 4 * 10**9
MOST_GROWTH = 12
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
    """In another process, since a child's peak memory starts from its parent's."""
    if not (inbox := folder / "data/inbox").exists():
        command = [sys.executable, "-m", "benchmarks.purchases", inbox, str(lines)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    configure(folder, memory_limit=MEMORY_LIMIT)


def configure(folder: Path, **settings: Any) -> None:
    source = {"kind": "transactions", "path": "data/inbox", "columns": COLUMNS}
    steps = {name: {"input": "ingest"} | step for name, step in STEPS.items()}
    document = {"sources": {"ingest": source}, "steps": steps} | settings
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
    program, store = Path(sys.executable).with_name("lodeflow"), Store(folder / "data")
    began, scratch = time.perf_counter(), 0
    with TemporaryFile("w+") as log:
        run = subprocess.Popen([program, "run", step], cwd=folder, stdout=log, stderr=log)
        while not (ended := os.wait4(run.pid, os.WNOHANG))[0]:
            scratch = max(scratch, bytes_in(store.scratch))
            time.sleep(0.2)
        _, run.returncode, usage = ended
        if run.returncode:
            log.seek(0)
            sys.exit(log.read())
    (record,) = store.runs(store.state(), last=1)
    (seconds,) = (outcome.seconds for outcome in record.outcomes if outcome.step == step)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Measure(seconds, time.perf_counter() - began, peak + server_bytes, scratch)


def bytes_in(folder: Path) -> int:
    try:
        return sum(path.stat().st_size for path in folder.rglob("*"))
    except OSError:  # a file went while it was being counted
        return 0


def run_sizes(sizes: Sequence[int] = SIZES) -> bool:
    """The largest size needs 27 GB of disk in the temporary folder."""
    names = ["ingest", *STEPS]
    found: list[dict[str, Measure]] = []
    print(
        "\n| lines | step | step, s | command, s | peak memory, GB | scratch, GB |\n" + "|---" * 6
    )
    with prefect_server() as server_bytes:
        for lines in (100_000, *sizes):  # the first compiles the kernels
            with TemporaryDirectory() as folder:
                make_project(Path(folder), lines)
                measures = {name: measure(Path(folder), name, server_bytes) for name in names}
            if lines in sizes:
                found.append(measures)
                for name, each in measures.items():
                    print(row(lines, name, each), flush=True)
    growth = [big[n].seconds / small[n].seconds for small, big in pairwise(found) for n in names]
    peak = max(each.peak_bytes for measures in found for each in measures.values())
    return max(growth) <= MOST_GROWTH and peak <= MEMORY_LIMIT


def row(lines: int, name: str, each: Measure) -> str:
    return (
        f"| {lines:,} | {name} | {each.seconds:.1f} | {each.command_seconds:.1f} | "
        f"{each.peak_bytes / 1e9:.2f} | {each.scratch_bytes / 1e9:.2f} |"
    )


SUITES = {"scaling": run_sizes}
