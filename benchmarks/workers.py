"""The passes of both miners on one and on two single-threaded Dask workers."""

import logging
import time
from collections import Counter
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import scaling
from benchmarks.scaling import LINES_TO_WARM_UP, MINERS
from lodeflow import progress, resources
from lodeflow.config.resources import Resources
from lodeflow.project import Project
from lodeflow.steps.job import Job

LINES = 15_000_000
LEAST_GAIN = 1.6
ROUNDS = 2
PASSES = {"reading lines": "cut", "encoding partitions": "encode"}


class Passes(NamedTuple):
    seconds: Counter[str]
    written: dict[str, int]  # the bytes in the scratch folder after each pass
    headline: str

    @property
    def counting(self) -> float:
        return self.seconds["encode"] + self.seconds["count"]


class _Stopwatch(progress.Listener):
    def __init__(self, scratch: Path) -> None:
        self.seconds: Counter[str] = Counter()
        self.written: dict[str, int] = {}
        self._scratch, self._pass, self._since = scratch, "start", time.perf_counter()

    def advance(self, activity: str, done: int = 0, total: int = 0) -> None:
        now, following = time.perf_counter(), PASSES.get(activity, "count")
        self.seconds[self._pass] += now - self._since
        if following != self._pass:
            self.written[self._pass] = scaling.bytes_in(self._scratch)
        self._pass, self._since = following, now


def _mine(folder: Path, name: str, settings: Resources) -> Passes:
    """On a worker, as a run's task would."""
    project = Project(folder)
    store, watch = project.store, _Stopwatch(project.store.scratch)
    step = project.nodes[name].model_copy(update={"method": "levelwise"})
    job = Job(name, step, {"input": store.version(store.state().current["ingest"])})
    with resources.for_step(settings, store.scratch), progress.listening(watch):
        headline = job.run().summary.headline
        watch.advance("end")
    return Passes(watch.seconds, watch.written, headline)


def compare(small: Path, large: Path) -> bool:
    """Both projects are loaded. The `small` one gets each worker's kernels ready."""
    from distributed import Client

    from lodeflow.flows.executor import local_cluster

    logging.getLogger("distributed").setLevel(logging.WARNING)
    found = {}
    for workers in (1, 2):
        executor = {"kind": "dask", "workers": workers}
        settings = Resources(threads=workers, memory_limit=scaling.MEMORY_LIMIT, executor=executor)
        with local_cluster(settings) as cluster, Client(cluster) as client:
            for name in MINERS:
                _, *rounds = (
                    client.submit(_mine, folder, name, settings, pure=False).result()
                    for folder in (small, *[large] * ROUNDS)
                )
                found[name, workers] = min(rounds, key=attrgetter("counting"))
    print("\n| step | workers | cut, s | encode, s | count, s | gain | cut, MB | encoded, MB |")
    print("|---" * 8 + "|")
    for (name, workers), each in sorted(found.items()):
        seconds = " | ".join(f"{each.seconds[one]:.1f}" for one in ("cut", "encode", "count"))
        cut, encoded = each.written["cut"], each.written["encode"] - each.written["cut"]
        print(
            f"| {name} | {workers} | {seconds} | {found[name, 1].counting / each.counting:.2f}x | "
            f"{cut / 1e6:.0f} | {encoded / 1e6:.0f} |"
        )
    return all(
        found[name, 1].counting >= LEAST_GAIN * found[name, 2].counting
        and found[name, 1].headline == found[name, 2].headline
        for name in MINERS
    )


def run_suite() -> bool:
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        with scaling.prefect_server():
            for folder, lines in ((small, LINES_TO_WARM_UP), (large, LINES)):
                scaling.make_project(Path(folder), lines)
                scaling.measure(Path(folder), "ingest", 0)
        return compare(Path(small), Path(large))


SUITES = {"workers": run_suite}
