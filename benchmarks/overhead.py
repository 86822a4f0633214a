"""What the everyday commands cost after one daily run, and after a year of them with no `gc`.

Making the year takes minutes. LODEFLOW_OVERHEAD_FOLDER names a folder in which to keep it.
"""

import os
import random
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from lodeflow.project import Project
from lodeflow.run import start_run
from lodeflow.work import perform

DAYS, BASKETS_A_DAY, CUSTOMERS, ITEMS = 365, 300, 500, 100
REPEATS = 5
MOST_SLOWDOWN = 2
CONFIG = """
sources:
  sales:
    kind: transactions
    path: data/inbox/*.csv
    columns: {basket: order, item: sku, label: name, customer: buyer, time: day, amount: total}
steps:
  pairs: {kind: rules, input: sales, last: 1d, min_count: 5, min_confidence: 0.2, max_length: 3}
  customers: {kind: features, input: sales}
  tiers: {kind: segments, input: customers, k: 4, n_init: 1}
  placed: {kind: score, input: customers, model: tiers}
"""
LODEFLOW = str(Path(sys.executable).with_name("lodeflow"))
PLAIN_CLIENT = """
import duckdb, time
began = time.perf_counter()
duckdb.connect("data/warehouse.duckdb", read_only=True).sql("from rules").fetchall()
print(time.perf_counter() - began)
"""
# Each command, and the seconds that it may take.
COMMANDS = {
    "`lodeflow --help`": (["--help"], 0.5),
    "`lodeflow sql`": (["sql"], 0.5),
    '`lodeflow sql "from rules"`': (["sql", "from rules"], 0.5),
    "the same, with `--format json`": (["sql", "from rules", "--format", "json"], 0.5),
    '`lodeflow sql "from versions"`': (["sql", "from versions"], 0.5),
    "`lodeflow sql \"from rule_changes('pairs')\"`": (["sql", "from rule_changes('pairs')"], 0.5),
    "`lodeflow run`, with nothing to do": (["run"], 3),
}


def run_suite() -> bool:
    with TemporaryDirectory() as temporary:
        folder = Path(os.environ.get("LODEFLOW_OVERHEAD_FOLDER", temporary))
        projects = [live_through(folder / f"{days}-days", days) for days in (1, DAYS)]
        print(f"\n| overhead | after 1 run, s | after {DAYS}, s | ratio |\n|---|---|---|---|")
        is_met = True
        for name, (arguments, allowed) in [*COMMANDS.items(), ("DuckDB alone", ([], 0.5))]:
            # In turns, so that a change in the machine's load meets both alike.
            rounds = [[_time(project, arguments) for project in projects] for _ in range(REPEATS)]
            young, old = map(median, zip(*rounds, strict=True))
            print(f"| {name} | {young:.3f} | {old:.3f} | {old / young:.2f} |", flush=True)
            is_met &= max(young, old) <= allowed and old <= MOST_SLOWDOWN * young
        return is_met


def live_through(folder: Path, days: int) -> Path:
    """A project that has had a file and a run each day. Prefect adds nothing to its store."""
    inbox = folder / "data/inbox"
    inbox.mkdir(parents=True, exist_ok=True)
    (folder / "lodeflow.yaml").write_text(CONFIG)
    # The last day is always run, which brings a kept folder up to date with the code.
    done = len(Project(folder).store.state().versions_of("sales"))
    for day in range(min(done, days - 1), days):
        _deliver(inbox, day)
        with start_run(Project(folder)) as run:
            while orders := run.ready():
                run.begin(orders[0])
                run.finish(orders[0].name, perform(orders[0]).id)
            if failures := run.publish().failures:
                sys.exit(f"Day {day + 1}: {failures[0].message}")
    return folder


def _deliver(inbox: Path, day: int) -> None:
    draw, today = random.Random(day), date(2026, 1, 1) + timedelta(days=day)
    lines = ["order,sku,name,buyer,day,total"]
    for basket in range(BASKETS_A_DAY):
        buyer, hour = draw.randrange(CUSTOMERS), draw.randrange(8, 20)
        items = {int(ITEMS * draw.random() ** 3) for _ in range(4)}
        items |= {item + 1 for item in items if item % 5 == 0}
        lines += [
            f"{day}-{basket},P{item},Product {item},C{buyer},{today} {hour:02}:00:00,{1 + item % 7}"
            for item in sorted(items)
        ]
    (path := inbox / f"{today}.csv").write_text("\n".join(lines) + "\n")
    os.utime(path, (time.time() - 60,) * 2)  # old enough to count as finished


def _time(project: Path, arguments: list[str]) -> float:
    """A process of `lodeflow` or, with no arguments, a plain client's connection and query."""
    command = [LODEFLOW, *arguments] if arguments else [sys.executable, "-c", PLAIN_CLIENT]
    began = time.perf_counter()
    done = subprocess.run(command, cwd=project, check=True, capture_output=True)
    return time.perf_counter() - began if arguments else float(done.stdout)


SUITES = {"overhead": run_suite}
