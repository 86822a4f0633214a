"""Figures of the pipeline itself: its steps and its runs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lodeflow.plots import charts, style
from lodeflow.plots.names import duration
from lodeflow.plots.results import Results
from lodeflow.plots.style import Figure, NothingToDrawError, Spec, text, tips
from lodeflow.project import Project, inputs_of
from lodeflow.status import status_table
from lodeflow.store.records import RunRecord
from lodeflow.wording import listed

STATES = {
    "current": ("Up to date", style.GOOD),
    "pinned": ("Pinned", style.PALETTE[2]),
    "due": ("Due to run", style.PALETTE[4]),
    "waiting": ("Waiting for data", style.MUTED),
    "stale": ("Out of date", style.WARM),
    "failed": ("Failed", style.BAD),
}
RUNS = 40
HALF_BOX = 0.33  # of a column's width
NO_RUN = "The project has not run yet."


class Standing(NamedTuple):
    """A row of `lodeflow status`, with what the step reads."""

    step: str
    kind: str
    state: str
    detail: str
    inputs: list[str]


def standings(results: Results) -> list[Standing]:
    """Each after its inputs. A step whose last attempt failed counts as failed."""
    project = Project(results.folder)
    return [
        Standing(
            name,
            kind,
            "failed" if state == "stale" and detail.startswith("failed: ") else state,
            detail.removeprefix("failed: "),
            list(inputs_of(project.nodes[name]).values()),
        )
        for name, kind, state, detail in status_table(project)[
            "step", "kind", "state", "detail"
        ].rows()
    ]


def step_graph(results: Results, steps: Sequence[Standing] | None = None) -> Figure:
    """What is made from what, coloured by state."""
    if not (steps := standings(results) if steps is None else steps):
        raise NothingToDrawError("lodeflow.yaml has no sources or steps.")
    places = _places(steps)
    columns, rows = (1 + max(place[axis] for place in places.values()) for axis in (0, 1))
    links = [_link(places[needed], places[step.step]) for step in steps for needed in step.inputs]
    boxes, labels = [], []
    for step in steps:
        (x, y), (state, colour) = places[step.step], STATES[step.state]
        boxes.append(
            {"x0": x - HALF_BOX, "x1": x + HALF_BOX, "y0": y - 0.38, "y1": y + 0.38, "type": "rect"}
            | {
                "fillcolor": style.tint(colour, 0.13),
                "line": {"color": style.tint(colour, 0.7), "width": 1.2},
            }
        )
        name = text(step.step, max(10, round(96 / columns)), 1)
        labels.append(
            {"x": x, "y": y, "text": f"<b>{name}</b><br>{state}", "font": {"size": 12}}
            | {"hovertext": text(f"{step.step} ({step.kind}): {step.detail}", 60, 8)}
        )
    return style.figure(
        "Steps",
        "Data flows from left to right.",
        links,
        54 * rows + 20,
        shapes=boxes,
        annotations=labels,
        xaxis=style.canvas(-0.4, max(columns, 3) - 0.6),
        yaxis=style.canvas(rows - 0.5, -0.5),
    )


def _places(steps: Sequence[Standing]) -> dict[str, tuple[int, int]]:
    """A step sits right of all its inputs, and on or below the row of the last of them."""
    depths: dict[str, int] = {}
    under: dict[str | None, list[str]] = {}
    for step in steps:
        parent = max(step.inputs, key=depths.__getitem__, default=None)
        depths[step.step] = 0 if parent is None else depths[parent] + 1
        under.setdefault(parent, []).append(step.step)
    places = {}

    def settle(parent: str | None, row: int) -> int:
        for name in under.get(parent, []):
            places[name] = depths[name], row
            row = max(settle(name, row), row + 1)
        return row

    settle(None, 0)
    return places


def _link(start: tuple[int, int], end: tuple[int, int]) -> Spec:
    """It bends only in the gaps between columns, and passes them between two rows."""
    first, last = (start[0] + HALF_BOX, start[1]), (end[0] - HALF_BOX, end[1])
    legs = [style.bend(first, last)]
    if end[0] > start[0] + 1:
        lane = end[1] - 0.5 if end[1] > start[1] else end[1] + 0.5
        legs = [
            style.bend(first, (start[0] + 1 - HALF_BOX, lane)),
            style.bend((end[0] - 1 + HALF_BOX, lane), last),
        ]
    x, y = np.hstack(legs)
    line = {"mode": "lines", "line": {"color": style.FAINT, "width": 1.3}, "hoverinfo": "skip"}
    return {"x": x.tolist(), "y": y.tolist()} | line


def failures_of(run: RunRecord) -> list[str]:
    return [outcome.step for outcome in run.outcomes if outcome.state == "failed"]


def run_history(results: Results) -> Figure:
    """How long the last runs took, and which failed."""
    if not (runs := results.store.runs(results.state, RUNS)):
        raise NothingToDrawError(NO_RUN)
    traces = []
    for has_failed, name, colour in (
        (False, "Went well", style.ACCENT),
        (True, "A step failed", style.BAD),
    ):
        own = [run for run in runs if bool(failures_of(run)) == has_failed]
        sentences = [
            f"Run {run.run}, {run.started_at:%Y-%m-%d %H:%M} UTC: {duration(run.seconds)}"
            + f"; {listed(failures_of(run))} failed" * has_failed
            for run in own
        ]
        # A run that fails at once still needs a bar that can be seen.
        least = 0.02 * max(run.seconds for run in runs)
        heights = [max(run.seconds, least) for run in own]
        traces.append(
            {"type": "bar", "x": [run.run for run in own], "y": heights, "name": name}
            | {"marker": {"color": colour}, "width": 0.6}
            | tips(sentences)
        )
    first, last = runs[0].run, runs[-1].run
    return style.figure(
        "Run history",
        "How long each run took.",
        traces,
        300,
        showlegend=True,
        barmode="overlay",
        xaxis={"tickvals": list(range(last, first - 1, -1 - len(runs) // 14))}
        | {"range": [first - 0.6, max(last, first + 7) + 0.6]}
        | style.titled("Run"),
        yaxis=style.titled("Seconds"),
    )


def step_durations(results: Results, *numbers: int) -> Figure:
    """How long each step took in one or two runs, by default the last."""
    wanted = numbers or (results.state.last_run,)
    kept = {
        run.run: run
        for run in results.store.runs(results.state, results.state.last_run + 1 - min(wanted))
    }
    if not (runs := [kept[number] for number in wanted if number in kept]):
        raise NothingToDrawError(NO_RUN)
    steps = list(dict.fromkeys(outcome.step for run in runs for outcome in run.outcomes))
    traces = []
    for run, colour in zip(runs, (style.ACCENT, style.FAINT), strict=False):
        seconds = [{o.step: o.seconds for o in run.outcomes}.get(step) for step in steps]
        labels = [duration(own or 0) for own in seconds]
        traces.append(charts.bars(f"Run {run.run}", seconds, colour, labels))
    return style.figure(
        "Time for each step",
        "A step with nothing new to do takes next to none.",
        traces,
        (12 + 14 * len(runs)) * len(steps) + 60,
        showlegend=True,
        xaxis=charts.room_for_labels(traces),
        yaxis=style.named_rows(steps),
    )
