"""The flow diagram of a `sequences` step: trees of journeys, in which no band crosses another."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lodeflow.plots import style
from lodeflow.plots.results import StepResult
from lodeflow.plots.sequences import EVERY_JOURNEY, SequenceFilter, listing, sentence, wait, who
from lodeflow.plots.style import Figure, NothingToDrawError, Spec, text
from lodeflow.wording import percent

CANDIDATES, STEPS, ENDS, ENDS_OF_A_START = 300, 4, 12, 4
THICKEST, THINNEST = 0.55, 0.08  # of a row's height
LETTERS_ACROSS = 100
Element = tuple[str, ...]


@dataclass
class _Stop:
    """The last element of a journey, and what follows it."""

    pattern: tuple[Element, ...]
    count: int = 0
    row: dict[str, Any] | None = None  # a start has none, nor one that the step's settings hid
    following: dict[Element, "_Stop"] = field(default_factory=dict)
    y: float = 0

    def walk(self) -> Iterator["_Stop"]:
        """All that follow, however far."""
        for stop in self.following.values():
            yield stop
            yield from stop.walk()

    def ends(self) -> int:
        return sum(not stop.following for stop in self.walk())


def journey_flow(sequences: StepResult, only: SequenceFilter = EVERY_JOURNEY) -> Figure:
    """What follows what, for how many, and after how long."""
    root = _journeys(sequences, only)
    rows, stops = _spread(root, 0), list(root.walk())
    depth = max(len(stop.pattern) for stop in stops)
    most = max(_least_count(stop) for stop in stops if len(stop.pattern) > 1)
    # A column holds a box, and then the bands that leave it.
    width = {2: 0.48, 3: 0.62}.get(depth, 0.7)
    letters = int(LETTERS_ACROSS * width / (depth - 1 + width))
    bands, boxes, labels = [], [], []
    for stop in stops:
        x, following = len(stop.pattern) - 1, stop.following.values()
        sizes = [max(THICKEST * _least_count(after) / most, THINNEST) for after in following]
        top = stop.y - sum(sizes) / 2
        for after, size in zip(following, sizes, strict=True):
            band = _band((x + width, top + size / 2), (x + 1, after.y), size)
            bands.append(band | _verdict(sequences, after))
            top += size
        half = max(0.43, sum(sizes) / 2)
        boxes.append(
            {"type": "rect", "x0": x, "x1": x + width, "y0": stop.y - half, "y1": stop.y + half}
            | {"fillcolor": "#f4f6f8", "line": {"color": "#d9dfe5", "width": 1}}
        )
        name = text(sequences.label(stop.pattern[-1]), letters, 2)
        labels.append(
            {"x": x + width / 2, "y": stop.y, "font": {"size": 12}}
            | {"text": f"<b>{name}</b><br>{_detail(sequences, stop)}"}
            | {"hovertext": text(sequences.label(stop.pattern[-1]), 60, 8)}
        )
    return style.figure(
        "Journeys",
        f"The share of {who(sequences)} who took each next step, and their typical wait. A wider "
        "band is more of them. A grey one may be chance.",
        bands,
        62 * rows + 20,
        annotations=labels,
        shapes=boxes,
        xaxis=style.canvas(-0.01, depth - 0.99 + width),
        yaxis=style.canvas(rows - 0.5, -0.5),
    )


def _journeys(sequences: StepResult, only: SequenceFilter) -> _Stop:
    """The first journeys that there is room for, joined where they begin alike."""
    root = _Stop(())
    for row in listing(sequences, only, CANDIDATES, STEPS).iter_rows(named=True):
        pattern = tuple(map(tuple, row["pattern"]))
        start = root.following.get(pattern[0])
        if root.ends() < ENDS and not (start and start.ends() >= ENDS_OF_A_START):
            stop = root
            for size, element in enumerate(pattern, 1):
                stop = stop.following.setdefault(element, _Stop(pattern[:size]))
            stop.row = row
    if not root.following:
        raise NothingToDrawError(f"No journey of up to {STEPS} steps passes these filters.")
    stops = {stop.pattern: stop for stop in root.walk()}
    if lacking := [pattern for pattern, stop in stops.items() if pattern[1:] and not stop.row]:
        given = {"group": sequences.group(only.group), "patterns": json.dumps(lacking)}
        found = sequences.ask(sequences.script("journey_starts"), longest=STEPS - 1, **given)
        for row in found.iter_rows(named=True):
            stops[tuple(map(tuple, row["pattern"]))].row = row
    for pattern, stop in stops.items():
        if stop.row:
            stop.count = stop.row["support_count"]
            stops[pattern[:-1]].count = stop.row["antecedent_count"]
    return root


def _least_count(stop: _Stop) -> int:
    return stop.count or max(map(_least_count, stop.following.values()))


def _spread(stop: _Stop, top: float) -> float:
    """Give each end a row, and put each other stop amid its own. Returns the first free row."""
    below = top
    for after in stop.following.values():
        below = _spread(after, below)
    below = max(below, top + 1)
    stop.y = (top + below - 1) / 2
    return below


def _detail(sequences: StepResult, stop: _Stop) -> str:
    if row := stop.row:
        return f"{percent(row['confidence'])}, after {wait(sequences, row['wait_median'])}"
    return f"{stop.count:,} {who(sequences)}" if stop.count else ""


def _verdict(sequences: StepResult, stop: _Stop) -> Spec:
    is_best = stop.row and stop.row["is_best"]
    colour = style.tint(style.ACCENT, 0.8) if is_best else style.tint(style.FAINT, 0.65)
    told = sentence(sequences, stop.row) if stop.row else ""
    return {"fillcolor": colour, "hoveron": "fills", "hoverinfo": "text", "text": text(told, 60, 8)}


def _band(start: tuple[float, float], end: tuple[float, float], size: float) -> Spec:
    x, y = style.bend(start, end)
    return {
        "x": [*x, *x[::-1]],
        "y": np.round([*(y - size / 2), *(y + size / 2)[::-1]], 3).tolist(),
        "mode": "lines",
        "line": {"width": 0},
        "fill": "toself",
    }
