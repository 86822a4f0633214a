"""Sequential patterns. The peer gets its own input format ready-made; Lodeflow gets the events."""

from collections.abc import Iterator
from typing import Any

import polars as pl

import lodeflow as lf
from benchmarks.harness import Case, digest, public_lines

MIN_COUNTS = {"BMS1": 40, "SIGN": 73, "LEVIATHAN": 117, "BIBLE": 364}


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


def cases() -> Iterator[Case]:
    for name, min_count in MIN_COUNTS.items():
        peers = {"rusket": with_rusket}
        yield Case(f"{name}, count {min_count}", (name, min_count), with_lodeflow, peers)
