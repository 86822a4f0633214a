"""How long the macros, the example queries and the dashboard take, with a million of everything.

The project is a real one, run twice. A query is timed until its whole result is a frame, and also
on a small project. A page is timed from the click until all figures are drawn in headless Chromium,
on a server that has not shown it before.
"""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import lodeflow as lf
from benchmarks.purchases import COLUMNS, Chain
from tests.dashboard.browsing import PAGES, Visitor, browsing, serving
from tests.shop import Shop

SMALL, LARGE = 2_000, 1_000_000  # rules, sequences and customers
LINES, LABELLED = {SMALL: 20_000, LARGE: 400_000}, 3_000
PAGE_SECONDS, TAB_SECONDS = 3, 2  # allowed for a first view
MACROS = [
    "rules_for('pasta')",
    "recommend(['pasta', 'pesto'])",
    "next_items(['pasta', 'pesto'])",
    "customer('C1')",
    "rule_trend('pasta', 'pesto')",
    "rule_changes('basket_rules')",
    "sequence_changes('journeys')",
    "segment_changes('tiers')",
    "prediction_changes('at_risk')",
    "metric_changes('churn')",
]
# The examples speak of the demo's products and customers.
STAND_INS = {
    "'bananas'": "'pesto'",
    "'frosting'": "'pasta'",
    "'layer cake mix'": "'pesto'",
    "'1'": "'C1'",
}


def steps(size: int) -> dict[str, dict[str, object]]:
    mining = {"input": "sales", "top_k": size, "min_confidence": 0.0001}
    return {
        "basket_rules": {"kind": "rules", **mining},
        "journeys": {"kind": "sequences", **mining, "max_length": 2},
        "customers": {"kind": "features", "input": "sales"},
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


def build(folder: Path, size: int) -> None:
    shop, weeks = Shop(folder), list(Chain(LINES[size]).weeks())
    shop.settings["sources"] = {
        "sales": {"kind": "transactions", "path": "data/inbox/sales*", "columns": COLUMNS},
        **{
            name: {"kind": "table", "path": f"data/inbox/{name}.parquet"}
            for name in ("people", "known")
        },
    }
    shop.configure(steps(size))
    for run, part in enumerate((weeks[:-1], weeks[-1:])):
        chance = np.random.default_rng(run).random(LABELLED)
        known = people(LABELLED, 7 * run).with_columns(churn=pl.col("recency_days") > 150 * chance)
        shop.deliver(pl.concat(part), f"sales-{run}.parquet")
        shop.deliver(people(size, 7 * run), "people.parquet")
        shop.deliver(known, "known.parquet")
        shop.update()


def time_queries(small: Path, large: Path) -> None:
    queries = {macro.partition("(")[0] + "()": f"FROM {macro}" for macro in MACROS}
    for path in sorted(Path(__file__).parents[1].glob("sql/examples/*.sql")):
        queries[path.name] = re.sub(
            "|".join(STAND_INS), lambda m: STAND_INS[m[0]], path.read_text()
        )
    print("\n| query | small, s | large, s | rows of the large |\n|---|---|---|---|")
    for name, query in queries.items():
        cells = []
        for folder in (small, large):
            began = time.perf_counter()
            rows = len(lf.open(folder).sql(query))
            cells.append(f"{time.perf_counter() - began:.2f}")
        print(f"| {name} | {' | '.join(cells)} | {rows:,} |", flush=True)


def time_pages(folder: Path) -> bool:
    is_quick = True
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
            tabs = {tab: seconds(visitor.tab, tab) for tab in visitor.tabs()[1:]}
            others = ", ".join(f"{tab} {took:.1f}" for tab, took in tabs.items())
            print(f"| {title} | {first:.1f} | {others} |", flush=True)
            is_quick &= first <= PAGE_SECONDS and max(tabs.values()) <= TAB_SECONDS
    return is_quick


def run_suite() -> bool:
    with TemporaryDirectory() as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        build(small, SMALL)
        build(large, LARGE)
        time_queries(small, large)
        return time_pages(large)


SUITES = {"dashboard": run_suite}
