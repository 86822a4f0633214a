"""Figures of a `sequences` step."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from lodeflow.plots import style
from lodeflow.plots.results import StepResult
from lodeflow.plots.style import Figure, NothingToDrawError, Part, text, tips
from lodeflow.wording import percent, time_span

ORDERS = {
    "evidence": "rank NULLS LAST, q_value",
    "entities": "support_count DESC",
    "confidence": "confidence DESC",
    "lift": "lift DESC",
}
CANDIDATES, BRANCHES, ENDS, RANGES = 300, 3, 14, 10
THICKEST = 0.62  # of a row's height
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
    return "customers" if sequences.input().manifest.kind == "transactions" else "histories"


def has_clock(sequences: StepResult) -> bool:
    return not sequences.input().manifest.details["has_positions"]


def wait(sequences: StepResult, length: float) -> str:
    return time_span(length) if has_clock(sequences) else f"{length:g}"


@dataclass
class _Stop:
    """The last element of a journey, and what follows it."""

    row: dict[str, Any]
    following: list["_Stop"] = field(default_factory=list)
    y: float = 0

    def walk(self) -> Iterator["_Stop"]:
        yield self
        for stop in self.following:
            yield from stop.walk()

    @property
    def ends(self) -> int:
        return sum(stop.ends for stop in self.following) or 1


def journey_flow(sequences: StepResult, only: SequenceFilter = EVERY_JOURNEY) -> Figure:
    """What follows what, for how many, and after how long."""
    starts = _journeys(sequences, only)
    stops = [stop for start in starts for stop in start.walk()]
    height = _spread(starts)
    depth = max(len(stop.row["pattern"]) for stop in stops)
    most = max(stop.row["support_count"] for stop in stops if len(stop.row["pattern"]) > 1)
    # A column holds the ribbons that arrive, and then the label.
    label_width, letters = (0.42, 34) if depth == 2 else (0.5, 24)
    traces, labels = [], []
    for stop in stops:
        x = len(stop.row["pattern"]) - 1
        widths = [max(THICKEST * s.row["support_count"] / most, 0.08) for s in stop.following]
        top = stop.y - sum(widths) / 2
        for after, width in zip(stop.following, widths, strict=True):
            start, end = (x + label_width, top + width / 2), (x + 1, after.y)
            traces.append(_ribbon(start, end, width, after.row, _sentence(sequences, after.row)))
            top += width
        name = f"<b>{text(sequences.label(stop.row['pattern'][-1]), letters, 2)}</b>"
        detail = (
            f"{percent(stop.row['confidence'])}, after {wait(sequences, stop.row['wait_median'])}"
            if x
            else f"{stop.row['support_count']:,} {who(sequences)}"
        )
        side = "left" if x else "right"
        labels.append(
            {"x": x if x else label_width, "y": stop.y, "xanchor": side, "align": side}
            | {"text": f"{name}<br>{detail}", "font": {"size": 12}, "borderpad": 6}
        )
    return style.figure(
        "Journeys",
        f"The share of {who(sequences)} who took each next step, and their typical wait. A wider "
        "band is more of them. A grey one may be chance.",
        traces,
        52 * height + 20,
        annotations=labels,
        xaxis=style.canvas(0, depth - 1 + label_width),
        yaxis=style.canvas(height - 0.5, -0.5),
    )


def _journeys(sequences: StepResult, only: SequenceFilter) -> list[_Stop]:
    """Trees of the first journeys, which have no crossing and a bounded number of ends."""
    starts: dict[tuple[str, ...], _Stop] = {}
    for row in listing(sequences, only, CANDIDATES, longest=2).iter_rows(named=True):
        first = {"pattern": row["pattern"][:1], "support_count": row["antecedent_count"]}
        start = starts.get(key := tuple(row["pattern"][0]), _Stop(first))
        if len(start.following) < BRANCHES and sum(s.ends for s in starts.values()) < ENDS - 2:
            starts[key] = start
            start.following.append(_Stop(row))
    if not starts:
        raise NothingToDrawError(NO_JOURNEY)
    seconds = {
        json.dumps(s.row["pattern"]): s for start in starts.values() for s in start.following
    }
    sql, given = query(sequences, "journey_ends", only)
    for row in sequences.ask(sql, **given, starts=f"[{','.join(seconds)}]").iter_rows(named=True):
        second = seconds[json.dumps(row["pattern"][:2])]
        if not second.following or sum(start.ends for start in starts.values()) < ENDS:
            second.following.append(_Stop(row))
    return list(starts.values())


def _spread(stops: list[_Stop], top: float = 0) -> float:
    """Give each end a row, and put each other stop amid its own. Returns the first free row."""
    for stop in stops:
        below = _spread(stop.following, top) if stop.following else top + 1
        stop.y, top = (top + below - 1) / 2, below
    return top


def _ribbon(
    start: tuple[float, float], end: tuple[float, float], width: float, row: Part, sentence: str
) -> Part:
    along = np.linspace(0, 1, 20)
    x = (start[0] + (end[0] - start[0]) * along).round(3)
    y = (start[1] + (end[1] - start[1]) * along**2 * (3 - 2 * along)).round(3)
    colour = style.tint(style.ACCENT, 0.8) if row["is_best"] else style.tint(style.FAINT, 0.65)
    return {
        "x": [*x, *x[::-1]],
        "y": [*(y - width / 2), *(y + width / 2)[::-1]],
        "mode": "lines",
        "line": {"width": 0},
        "fill": "toself",
        "fillcolor": colour,
        "hoveron": "fills",
        "hoverinfo": "text",
        "text": text(sentence, 60, 8),
    }


def repurchase_cycles(sequences: StepResult, only: SequenceFilter = EVERY_JOURNEY) -> Figure:
    """How soon the most repurchased products are bought again."""
    again = replace(only, repurchases=True, best_only=False, order="entities")
    rows = listing(sequences, again, RANGES, longest=2)
    if rows.is_empty():
        raise NothingToDrawError("Nothing here comes up twice in enough histories.")
    places, spans = list(range(len(rows))), rows["wait_q1", "wait_q3"].rows()
    ranges: Part = {
        "x": style.segments_of(spans),
        "y": style.segments_of(zip(places, places, strict=True)),
    }
    ranges |= {"mode": "lines", "line": {"width": 10, "color": style.tint(style.ACCENT, 0.25)}}
    medians: Part = {"x": rows["wait_median"].to_list(), "y": places, "mode": "markers"}
    medians |= {"marker": {"size": 13, "color": style.ACCENT}}
    sentences = (_sentence(sequences, row) for row in rows.iter_rows(named=True))
    return style.figure(
        "How soon they come back for more",
        f"The dot is the typical wait before the same product again. Half of the "
        f"{who(sequences)} fall within the band.",
        [ranges | {"hoverinfo": "skip"}, medians | tips(sentences)],
        style.ROW_HEIGHT * len(rows) + 70,
        xaxis={"rangemode": "tozero"} | style.titled("Days" if has_clock(sequences) else "Wait"),
        yaxis=style.named_rows([sequences.label(pattern[0]) for pattern in rows["pattern"]]),
    )


def _sentence(sequences: StepResult, row: dict[str, Any]) -> str:
    *before, last = map(sequences.label, row["pattern"])
    chance = f"; chance gives {percent(row['confidence'] / row['lift'])}" if row["lift"] else ""
    return (
        f"After {', then '.join(before)}, {percent(row['confidence'])} of {who(sequences)} "
        f"({row['support_count']:,}) went on to {last}, typically "
        f"{wait(sequences, row['wait_median'])} later{chance}."
    )
