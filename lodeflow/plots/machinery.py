"""Figures of how a model works: an SVM's boundary, and a net's learning."""

import numpy as np
import polars as pl

from lodeflow.arrays import Floats
from lodeflow.plots import names, style
from lodeflow.plots.models import class_name, overview, rows_of
from lodeflow.plots.results import StepResult
from lodeflow.plots.style import Figure, Spec, text

TICKS = 9
SCATTER = 0.015  # of an axis
DRAWN_HERE = "learning_curves.png"


def svm_boundary(model: StepResult) -> Figure:
    """Where an SVM with the model's settings draws the line on two axes, and its margins."""
    nodes = rows_of(model, "model_boundary", "Only an SVM of classes has a boundary to draw.")
    nodes, points = nodes.sort("y", "x"), model.table("model_boundary_points")
    points = _spread_out(points)
    positive = overview(model)["positive_class"]
    classes = sorted({*points["class"], *nodes["prediction"]}, key=lambda c: (c == positive, c))
    colours = [style.PALETTE[place % len(style.PALETTE)] for place in range(len(classes))]
    xs, ys = (nodes[axis].unique(maintain_order=True).to_list() for axis in "xy")

    def surface(values: pl.Series) -> Spec:
        z = values.to_numpy().reshape(len(ys), len(xs)).round(3).tolist()
        return {"x": xs, "y": ys, "z": z, "showscale": False, "hoverinfo": "skip"}

    def outline(name: str, reach: int, line: Spec) -> Spec:
        levels = {"start": -reach, "end": reach, "size": 2, "coloring": "none"}
        return surface(nodes["decision"]) | {
            "type": "contour",
            "contours": levels,
            "line": line,
            "name": name,
            "autocontour": False,
        }

    tints = [style.tint(colour, 0.13) for colour in colours]
    scale = [[(place + end) / len(tints), t] for place, t in enumerate(tints) for end in (0, 1)]
    if has_margins := nodes["decision"].count() > 0:
        halves = {
            "type": "contour",
            "contours": {"start": 0, "end": 0, "size": 1},
            "autocontour": False,
        }
        traces = [
            surface(nodes["decision"]) | halves | {"colorscale": scale, "line": {"width": 0}},
            outline("Boundary", 0, {"color": style.INK, "width": 2}),
            outline("Margins", 1, {"color": style.MUTED, "width": 1.2, "dash": "dash"}),
        ]
    else:
        sides = nodes["prediction"].replace_strict(classes, range(len(classes)))
        shades = {"type": "heatmap", "colorscale": scale, "zmin": -0.5, "zmax": len(classes) - 0.5}
        traces = [surface(sides) | shades]
    for name, colour in zip(classes, colours, strict=True):
        own, label = points.filter(pl.col("class") == name), text(class_name(model, name), 24)
        rings = {"color": style.INK, "width": own["is_support_vector"].cast(pl.Float64).to_list()}
        traces.append(
            {"x": own["x"].to_list(), "y": own["y"].to_list(), "mode": "markers", "name": label}
            | {"marker": {"color": colour, "size": 7, "opacity": 0.75, "line": rings}}
            | {"hovertext": label, "hoverinfo": "text"}
        )
    return style.figure(
        "Where it draws the line",
        "An SVM with the same settings, fitted on these two axes alone. "
        + "The dashed lines are its margins. " * has_margins
        + "Ringed dots are the rows that the boundary rests on. Equal rows are spread a little.",
        traces,
        480,
        showlegend=len(classes) <= len(style.PALETTE),
        legend={"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top"},
        xaxis=_axis(model, nodes, "x"),
        yaxis=_axis(model, nodes, "y"),
    )


def _spread_out(points: pl.DataFrame) -> pl.DataFrame:
    """Counts put many rows on one spot, where the class that is drawn last would hide the rest."""
    places = points["x", "y"].to_numpy()
    noise = np.random.default_rng(0).normal(0, SCATTER, places.shape) * np.ptp(places, axis=0)
    x, y = (places + noise * points["x", "y"].is_duplicated().to_numpy()[:, None]).T
    return points.with_columns(x=x, y=y)


def _axis(model: StepResult, nodes: pl.DataFrame, axis: str) -> Spec:
    places, values = nodes.select(axis, f"{axis}_value").unique(axis).sort(axis).to_numpy().T
    ticks = [mark for mark in _marks(values) if values[0] <= mark <= values[-1]]
    return {
        "range": [places[0], places[-1]],
        "tickvals": np.interp(ticks, values, places).tolist(),
        "ticktext": [f"{tick:,.12g}" for tick in ticks],
        "showgrid": False,
    } | style.titled(names.feature_name(model, nodes[f"{axis}_name"][0]))


def _marks(values: Floats) -> list[float]:
    """Round numbers for an axis whose even steps have these values."""
    if not np.allclose(np.diff(values), values[1] - values[0], rtol=0.01):
        return [
            0,
            *style.round_steps(max(values[len(values) // 10], values[-1] / 1000), values[-1]),
        ]
    least = (values[-1] - values[0]) / TICKS
    power = 10 ** np.floor(np.log10(least))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
    marks: list[float] = (np.arange(values[0] // step, values[-1] // step + 1) * step).tolist()
    return marks


def learning_curves(model: StepResult) -> Figure:
    """A net's error as it trained."""
    rows = rows_of(model, "learning_curves", "Only a neural net has learning curves.")
    lines = [
        ("train_loss", "On the rows that it learns from", style.FAINT),
        ("validation_loss", "On rows kept aside", style.ACCENT),
    ]
    traces: list[Spec] = [
        {"x": rows["epoch"].to_list(), "y": rows[column].to_list(), "name": name}
        | {"line": {"color": colour, "width": 2.5}, "hoverinfo": "x+y", "connectgaps": True}
        for column, name, colour in lines
    ]
    kept = rows.filter("is_kept")
    traces.append(
        {"x": kept["epoch"].to_list(), "y": kept["validation_loss"].to_list(), "mode": "markers"}
        | {"name": "The point that was kept", "marker": {"size": 13, "color": style.WARM}}
        | {"hoverinfo": "x+y"}
    )
    return style.figure(
        "How it learned",
        "Lower is better. Where only the grey line still falls, the net is learning by heart.",
        traces,
        360,
        showlegend=True,
        xaxis={"showgrid": False} | style.titled("Passes over the data (epochs)"),
        yaxis=style.titled("Error (loss)"),
    )


def pictures(model: StepResult) -> list[tuple[str, bytes]]:
    """The caption and PNG of each picture that a net stored."""
    stored = model.manifest.details["family"].get("pictures", {})
    return [(told, model.version.read_bytes(f)) for f, told in stored.items() if f != DRAWN_HERE]
