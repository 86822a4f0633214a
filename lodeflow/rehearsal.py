"""A second process that compiles the kernels of a run's last steps while the run does its first.

Numba compiles one kernel at a time in a process. The helper only fills Numba's cache, by solving
tiny problems, so if it is late or fails, the run compiles what is missing itself.
"""

import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import lodeflow as lf
from lodeflow import resources, threads

ROWS = 3000  # enough to be solved as real data are
_waiting: list[Callable[[], None]] = []


@contextmanager
def on_call(steps: Iterable[Any]) -> Iterator[None]:
    """Start the helper for `steps`, which are in their order, if the block comes to compile."""
    named = (step.method if step.kind == "segments" else step.kind for step in steps)
    later = [name for name in dict.fromkeys(named) if name in REHEARSALS][1:]
    with ExitStack() as cleanup:

        def start() -> None:
            with suppress(OSError):
                helper = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__, *reversed(later)],
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                cleanup.enter_context(helper)
                cleanup.callback(helper.kill)  # cache files appear whole or not at all

        if later and threads.limit() > 1 and resources.whole_budget() >= resources.TIGHT_BUDGET:
            _waiting.append(start)
            cleanup.callback(_waiting.clear)
        yield


def begin() -> None:
    """The run has met a kernel that is not compiled yet."""
    while _waiting:
        _waiting.pop()()


def _points(columns: int) -> Any:
    import numpy as np

    return np.random.default_rng(0).normal(size=(ROWS, columns))


def _lines() -> Any:
    import polars as pl

    row = pl.int_range(ROWS)
    return pl.select(who=row // 30, when=row // 3, what=(row % 7).cast(pl.String), amount=1.0)


def _svm() -> Any:
    points = _points(20)
    return lf.SVC().fit(points, points[:, 0] > 0).decision_function(points)


REHEARSALS: dict[str, Callable[[], object]] = {
    "rules": lambda: lf.association_rules(
        _lines(), basket="when", item="what", min_count=1, assess=True, amount="amount"
    ),
    "sequences": lambda: lf.sequential_patterns(
        _lines(), entity="who", time="when", item="what", min_count=1, max_length=2, assess=True
    ),
    "kmeans": lambda: lf.KMeans(5).fit(_points(3)),
    "hierarchical": lambda: lf.AgglomerativeClustering(5).fit(_points(3)),
    "dbscan": lambda: lf.DBSCAN().fit(_points(3)),
    "svm": _svm,
}

if __name__ == "__main__":
    for name in sys.argv[1:]:
        REHEARSALS[name]()
