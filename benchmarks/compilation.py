"""How long each command compiles on a new installation, and that it does so only once."""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from numba.core import event

from benchmarks.harness import print_header, print_row, run_child
from lodeflow.cli.demo import INBOX, write_demo
from lodeflow.config.segments import SegmentSettings

MOST_SECONDS = 15
ANNOUNCEMENT = "is compiling"


class _Stopwatch(event.Listener):
    """Numba compiles under one lock, so its spells add up."""

    def __init__(self) -> None:
        self.seconds, self.cpu_seconds, self._depth = 0.0, 0.0, 0

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._began = time.perf_counter(), time.thread_time()

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if not self._depth:
            self.seconds += time.perf_counter() - self._began[0]
            self.cpu_seconds += time.thread_time() - self._began[1]


def _run_timed(report: str) -> None:
    from lodeflow.cli.app import main

    with event.install_listener("numba:compile", stopwatch := _Stopwatch()):
        try:
            main()
        finally:
            Path(report).write_text(json.dumps([stopwatch.seconds, stopwatch.cpu_seconds]))


def _commands(folder: Path) -> Iterator[tuple[str, str]]:
    """A name and its arguments, for the demo's sales and a generated table."""
    from benchmarks.model_data import members

    write_demo(folder)
    members(20_000).write_csv(folder / "members.csv")
    sales = (
        f"{INBOX}/transactions.parquet --basket basket_id --item product_id --amount sales_value "
        "--customer household_id --time transaction_timestamp"
    )
    for words in (
        "rules {} --min-support 0.001",
        "rules {} --min-support 0.001 --target closed",
        "sequences {} --min-support 0.1 --max-length 2",
        "sequences {} --min-support 0.1 --max-length 2 --window 1d",
    ):
        yield words.replace(" {}", ""), words.format(sales)
    choices = {
        name: get_args(field.annotation) for name, field in SegmentSettings.model_fields.items()
    }
    for options in (
        *(f"--method {method}" for method in choices["method"]),
        *(f"--method hierarchical --linkage {linkage}" for linkage in choices["linkage"][1:]),
    ):
        yield f"segment {options}", f"segment {sales} {options}"
    yield "train", "train members.csv --target churn --save model"
    yield "score", "score model members.csv"
    yield "init", f"init {INBOX}/transactions.parquet --project started-{{call}}"
    yield "demo", "demo demo-{call}"


def run_suite(only: tuple[str, ...] = ("",)) -> bool:
    print_header("first call", "compiling, s", "of processor time", "whole, s", "second call, s")
    is_met = True
    with TemporaryDirectory() as temporary:
        folder, report = Path(temporary), Path(temporary, "report.json")
        for number, (name, words) in enumerate(_commands(folder)):
            if not name.startswith(only):
                continue
            calls, spells = [], []
            for call in range(2):
                command = [sys.executable, "-m", __spec__.name, report]
                calls.append(
                    run_child(
                        [*command, *words.format(call=call).split()],
                        folder,
                        NUMBA_CACHE_DIR=folder / f"cache-{number}",
                        PYTHONPATH=Path(__file__).parents[1],
                    )
                )
                spells.append(json.loads(report.read_text()))
            (seconds, cpu_seconds), (again, _) = spells
            said = [call.stderr.count(ANNOUNCEMENT) for call in calls]
            faults = {
                " TOO LONG": seconds > MOST_SECONDS,
                " COMPILES AGAIN": again > 0,
                " NOT ANNOUNCED ONCE": said != [seconds > 0, 0],
            }
            is_met &= not any(faults.values())
            figures = seconds, cpu_seconds, calls[0].seconds, calls[1].seconds
            print_row(name + "".join(filter(faults.get, faults)), *(f"{s:.1f}" for s in figures))
    return is_met


SUITES = {"compile": run_suite}

if __name__ == "__main__":
    _run_timed(sys.argv.pop(1))
