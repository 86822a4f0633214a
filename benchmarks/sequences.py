"""Sequential patterns. The peer gets its own input format ready-made; Lodeflow gets the events."""

from functools import partial
from typing import Any

import polars as pl

import lodeflow as lf
from benchmarks.harness import (
    Case,
    best_of,
    cases_of,
    digest,
    print_header,
    print_row,
    public_lines,
)
from benchmarks.mining_doors import groceries

MIN_COUNTS = {"BMS1": 40, "SIGN": 73, "LEVIATHAN": 117, "BIBLE": 364}
CONSTRAINTS = [
    {},
    {"max_gap": "30d"},
    {"max_gap": "7d"},
    {"max_gap": "7d", "min_support": 0.04},
    {"min_gap": "7d"},
    {"window": "3d"},
    {"max_gap": "30d", "window": "3d"},
]


def sequences_of(name: str) -> list[list[int]]:
    """In these files every element is one item."""
    lines = public_lines(f"sequences/{name}.spmf.gz")
    return [[item for item in map(int, line.split()) if item >= 0] for line in lines]


def with_lodeflow(name: str, min_count: int) -> Any:
    events = pl.DataFrame({"item": sequences_of(name)}).with_row_index("entity").explode("item")
    events = events.with_row_index("time")

    def summarise(found: pl.DataFrame) -> object:
        items = found["pattern"].list.eval(pl.element().explode())
        return digest(items, found["support_count"], ordered=True)

    columns = {"entity": "entity", "time": "time", "item": "item"}
    return lambda: lf.sequential_patterns(events, **columns, min_count=min_count), summarise


def with_rusket(name: str, min_count: int) -> Any:
    import rusket

    sequences = sequences_of(name)
    return (
        lambda: rusket.PrefixSpan(sequences, min_support=min_count).mine(),
        lambda found: digest(
            pl.Series(found["sequence"].tolist()), pl.Series(found["support"]), ordered=True
        ),
    )


def cases() -> list[Case]:
    return cases_of(MIN_COUNTS, {"Lodeflow": with_lodeflow}, {"rusket": with_rusket})


def run_constraints() -> None:
    """What no peer can do: elements of several items under time constraints, per pattern found."""
    events = groceries("product_category")
    print_header("Complete Journey by category", "patterns", "seconds", "µs a pattern", "cost")
    columns = {"entity": "customer", "time": "time", "item": "item"}
    mine = partial(lf.sequential_patterns, events, **columns, min_support=0.2, max_length=3)
    for gaps in CONSTRAINTS:  # to load or compile each kernel
        mine(**gaps | {"max_length": 1})
    costs: list[float] = []
    for gaps in CONSTRAINTS:
        seconds, found = best_of(partial(mine, **gaps))
        costs.append(1e6 * seconds / len(found))
        title = ", ".join(f"{name} {gap}" for name, gap in gaps.items()) or "no constraint"
        print_row(
            title,
            f"{len(found):,}",
            f"{seconds:.2f}",
            f"{costs[-1]:.1f}",
            f"{costs[-1] / costs[0]:.1f}x",
        )
