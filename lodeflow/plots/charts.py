"""Kinds of chart that several figures are."""

from collections.abc import Sequence

import polars as pl

from lodeflow.plots import style
from lodeflow.plots.style import Figure, Spec, text, tips
from lodeflow.wording import percent

VERDICTS = ((True, "Best rules", style.ACCENT), (False, "Other rules", style.FAINT))
VERSIONS, VERSION_TICKS = 24, 12  # in a history


def bars(name: str, values: Sequence[float | None], colour: object, labels: Sequence[str]) -> Spec:
    """A bar for each of `style.named_rows`, with its label at the end."""
    return {
        "type": "bar",
        "orientation": "h",
        "name": text(name),
        "marker": {"color": colour},
        "x": list(values),
        "y": list(range(len(values))),
        "hoverinfo": "skip",
        "text": [text(label) for label in labels],
        "textposition": "outside",
        "cliponaxis": False,
        "constraintext": "none",
        "textfont": {"size": 12},
    }


def room_for_labels(traces: Sequence[Spec]) -> Spec:
    """The x axis of `bars`, whose labels say all that it would."""
    values = [0, *(value for trace in traces for value in trace["x"] if value is not None)]
    spare = 0.14 * (max(values) - min(values)) or 1
    return style.canvas(min(values) and min(values) - spare, max(values) + spare)


def beside_chance(
    title: str, caption: str, rows: pl.DataFrame, names: list[str], sentences: list[str]
) -> Figure:
    """A bar for each row's `confidence`, and a mark at its `expected`. `names` are markup."""
    traces = []
    for is_best, name, colour in VERDICTS:
        shares = rows.select(pl.when(is_best=is_best).then("confidence")).to_series()
        if shares.count():
            labels = [percent(share or 0) for share in shares]
            traces.append(bars(name, shares.to_list(), colour, labels) | tips(sentences))
    mark = {"symbol": "line-ns", "size": 20, "line": {"width": 3, "color": style.WARM}}
    chance = {"x": rows["expected"].to_list(), "y": list(range(len(rows))), "marker": mark}
    traces.append(chance | {"mode": "markers", "name": "What chance gives", "hoverinfo": "skip"})
    return style.figure(
        title,
        caption,
        traces,
        (12 + 16 * max(name.count("<br>") + 1 for name in names)) * len(rows) + 60,
        showlegend=True,
        barmode="overlay",
        bargap=0.45,
        xaxis=room_for_labels(traces),
        yaxis=style.named_rows(names) | {"ticktext": names},
    )


def over_versions(
    title: str, caption: str, rows: pl.DataFrame, lines: Sequence[tuple[str, str, str]], axis: Spec
) -> Figure:
    """`rows` has `version` and `day`, and each line is a name, a column and a colour."""
    places = list(range(len(rows)))
    ticks = places[:: -(1 + (len(rows) - 1) // VERSION_TICKS)]
    names = [f"Version {n}<br>{at.day} {at:%b}" for n, at in rows["version", "day"].rows()]
    traces = [
        {"x": places, "y": rows[column].to_list(), "name": text(name), "mode": "lines+markers"}
        | {"line": {"color": colour, "width": 2.5}, "marker": {"size": 8}, "hoverinfo": "y+name"}
        | {"cliponaxis": False}
        for name, column, colour in lines
    ]
    return style.figure(
        title,
        caption,
        traces,
        320,
        showlegend=True,
        xaxis={"tickvals": ticks, "ticktext": [names[tick] for tick in ticks], "showgrid": False}
        | {"range": [-0.5, len(rows) - 0.5]},
        yaxis=axis,
    )


def matrix(
    title: str,
    caption: str,
    names: tuple[Sequence[str], Sequence[str]],
    cells: tuple[Sequence[Sequence[float | None]], Sequence[Sequence[str]]],
    colours: Spec,
    axes: tuple[str, str] = ("", ""),
) -> Figure:
    """A shaded table, from the names of its rows and columns, and its cells' shades and labels."""
    (rows, columns), (shades, labels) = names, cells
    heatmap = {"type": "heatmap", "z": shades, "showscale": False, "xgap": 3, "ygap": 3}
    heatmap |= {"text": [[text(label, 18) for label in row] for row in labels], "hoverinfo": "skip"}
    heatmap |= {"texttemplate": "%{text}", "textfont": {"size": 12, "color": style.INK}}
    width = max(8, 100 // len(columns))
    return style.figure(
        title,
        caption,
        [heatmap | colours],
        (44 if len(rows) <= 14 else 24) * len(rows) + 100,
        above=90,
        xaxis={"tickvals": list(range(len(columns))), "side": "top", "tickangle": 0}
        | {"ticktext": [text(name, min(width, 20), 4) for name in columns], "showgrid": False}
        | {"tickfont": {"color": style.INK, "size": 12}}
        | style.titled(axes[1]),
        yaxis=style.named_rows(rows) | style.titled(axes[0]),
    )
