"""How long each page and tab of the dashboard takes to open, with a million of everything.

The project is a real one, run twice. Each time is from the click until all figures are drawn in
headless Chromium, on a server that has not shown that page before.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.purchases import COLUMNS, Chain
from tests.dashboard.browsing import PAGES, Visitor, browsing, serving
from tests.shop import Shop

MILLION = 1_000_000
LINES, LABELLED = 400_000, 3_000
SECONDS_ALLOWED = 3  # for a page's first view
STEPS = {
    "pairs": {"kind": "rules", "input": "sales", "top_k": MILLION, "min_confidence": 0.0001},
    "journeys": {"kind": "sequences", "input": "sales", "top_k": MILLION, "max_length": 2},
    "tiers": {"kind": "segments", "input": "people", "method": "hierarchical", "k": 5},
    "churn": {"kind": "svm", "input": "known", "target": "churn", "C": 1, "gamma": 0.1},
    "at_risk": {"kind": "score", "input": "people", "model": "churn", "reasons": 0},
}


def people(count: int, days_later: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    frequency = 1 + random.negative_binomial(1, 0.05, count)
    recency = random.exponential(200 / frequency)
    has_come_back = random.random(count) < days_later * frequency / 365
    return pl.DataFrame(
        {
            "entity": pl.select(pl.format("C{}", pl.int_range(count))).to_series(),
            "recency_days": np.where(has_come_back, 0, recency + days_later).round(),
            "frequency": frequency + has_come_back,
            "monetary": (frequency * random.lognormal(3, 0.5, count)).round(),
        }
    )


def build(folder: Path) -> None:
    shop, weeks = Shop(folder), list(Chain(LINES).weeks())
    shop.settings["sources"] = {
        "sales": {"kind": "transactions", "path": "data/inbox/sales*", "columns": COLUMNS},
        **{
            name: {"kind": "table", "path": f"data/inbox/{name}.parquet"}
            for name in ("people", "known")
        },
    }
    shop.configure(STEPS)
    for run, part in enumerate((weeks[:-1], weeks[-1:])):
        chance = np.random.default_rng(run).random(LABELLED)
        known = people(LABELLED, 7 * run).with_columns(churn=pl.col("recency_days") > 150 * chance)
        shop.deliver(pl.concat(part), f"sales-{run}.parquet")
        shop.deliver(people(MILLION, 7 * run), "people.parquet")
        shop.deliver(known, "known.parquet")
        shop.update()


def time_pages(folder: Path) -> bool:
    slowest = 0.0
    print("\n| page | opens in, s | its other tabs, s |\n|---|---|---|")
    with serving(folder, folder / "log") as address, browsing() as browser:
        visitor = Visitor(browser, address)

        def seconds(action, name: str) -> float:
            began = time.perf_counter()
            action(name)
            took = time.perf_counter() - began
            assert not visitor.page.locator("[data-testid=stException], .lf-failure").count()
            return took

        for title in PAGES:
            first = seconds(visitor.open, title)
            tabs = [f"{tab} {seconds(visitor.tab, tab):.1f}" for tab in visitor.tabs()[1:]]
            print(f"| {title} | {first:.1f} | {', '.join(tabs)} |", flush=True)
            slowest = max(slowest, first)
    return slowest <= SECONDS_ALLOWED


def run_suite() -> bool:
    with TemporaryDirectory() as scratch:
        build(Path(scratch, "shop"))
        return time_pages(Path(scratch, "shop"))


SUITES = {"dashboard": run_suite}
