"""The patterns of a `sequences` step that a reader chooses, and how soon products recur."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import polars as pl

from lodeflow.plots import style
from lodeflow.plots.results import StepResult
from lodeflow.plots.style import Figure, NothingToDrawError, Spec, tips
from lodeflow.wording import percent, time_span

ORDERS = {
    "evidence": "rank NULLS LAST, q_value",
    "entities": "support_count DESC",
    "confidence": "confidence DESC",
    "lift": "lift DESC",
}
RANGES = 10
NO_JOURNEY = "No journey passes these filters."


@dataclass(frozen=True)
class SequenceFilter:
    """Which sequences a figure or table covers, and which come first."""

    search: str = ""
    order: str = "evidence"
    best_only: bool = False
    repurchases: bool = False
    group: str | None = None


EVERY_JOURNEY = SequenceFilter()


def query(
    sequences: StepResult, name: str, only: SequenceFilter, **fragments: object
) -> tuple[str, dict[str, Any]]:
    """A file of SQL over the chosen sequences, and its parameters."""
    given: dict[str, Any] = asdict(only) | {"group": sequences.group(only.group)}
    given |= sequences.search(given.pop("search"))
    is_sought = sequences.script("search", labels="pattern_text", items="flatten(pattern)")
    chosen = sequences.script("chosen_sequences", is_sought=is_sought)
    order = ORDERS[given.pop("order")]
    return sequences.script(name, chosen=chosen, order=order, **fragments), given


def counts(sequences: StepResult, only: SequenceFilter = EVERY_JOURNEY) -> dict[str, Any]:
    sql, given = query(sequences, "sequence_counts", only)
    return sequences.ask(sql, **given).row(0, named=True)


def listing(
    sequences: StepResult, only: SequenceFilter, rows: int | None, longest: int | None = None
) -> pl.DataFrame:
    """`longest` counts steps, or the items of repurchases."""
    measure = "length" if only.repurchases else "size"
    sql, given = query(sequences, "sequence_list", only, measure=measure)
    return (sequences.ask if rows else sequences.fetch)(sql, **given, rows=rows, longest=longest)


def who(sequences: StepResult) -> str:
    """What the step's entities are called, in the plural."""
    if sequences.manifest.parameters["session_gap"] is not None:
        return "visits"
    return "customers" if sequences.input().manifest.kind == "transactions" else "entities"


def has_clock(sequences: StepResult) -> bool:
    return not sequences.input().manifest.details["has_positions"]


def wait(sequences: StepResult, length: float) -> str:
    return time_span(length) if has_clock(sequences) else f"{length:g}"


def repurchase_cycles(sequences: StepResult, only: SequenceFilter = EVERY_JOURNEY) -> Figure:
    """How soon the most repurchased products are bought again."""
    again = replace(only, repurchases=True, best_only=False, order="entities")
    rows = listing(sequences, again, RANGES, longest=2)
    if rows.is_empty():
        raise NothingToDrawError("Nothing here is repeated often enough to count.")
    places, spans = list(range(len(rows))), rows["wait_q1", "wait_q3"].rows()
    ranges: Spec = {
        "x": style.separate_lines(spans),
        "y": style.separate_lines(zip(places, places, strict=True)),
    }
    ranges |= {"mode": "lines", "line": {"width": 10, "color": style.tint(style.ACCENT, 0.25)}}
    medians: Spec = {"x": rows["wait_median"].to_list(), "y": places, "mode": "markers"}
    medians |= {"marker": {"size": 13, "color": style.ACCENT}}
    sentences = (sentence(sequences, row) for row in rows.iter_rows(named=True))
    return style.figure(
        "How soon they come back for more",
        f"The dot is the typical wait before the same product again. Half of the "
        f"{who(sequences)} fall within the band.",
        [ranges | {"hoverinfo": "skip"}, medians | tips(sentences)],
        style.ROW_HEIGHT * len(rows) + 70,
        xaxis={"rangemode": "tozero"} | style.titled("Days" if has_clock(sequences) else "Wait"),
        yaxis=style.named_rows([sequences.label(pattern[0]) for pattern in rows["pattern"]]),
    )


def sentence(sequences: StepResult, row: dict[str, Any]) -> str:
    *before, last = map(sequences.label, row["pattern"])
    chance = f"; chance gives {percent(row['confidence'] / row['lift'])}" if row["lift"] else ""
    return (
        f"After {', then '.join(before)}, {percent(row['confidence'])} of {who(sequences)} "
        f"({row['support_count']:,}) went on to {last}, typically "
        f"{wait(sequences, row['wait_median'])} later{chance}."
    )
