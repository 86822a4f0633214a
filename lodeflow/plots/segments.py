"""Figures of a `segments` step."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl

from lodeflow.arrays import Floats
from lodeflow.cluster import NOISE
from lodeflow.learning.columns import as_numbers
from lodeflow.learning.preparation import Number, Preparation
from lodeflow.plots import charts, names, style
from lodeflow.plots.results import StepResult
from lodeflow.plots.style import Figure, NothingToDrawError, Spec, text
from lodeflow.wording import percent

SEGMENTS, TRAITS = 12, 8  # drawn, at most
DOTS, FEWEST_DOTS = 1500, 20
CURVES = {
    "sse": ("The elbow", "Spread within segments", "Past the bend, another segment adds little."),
    "silhouette": ("Separation", "Silhouette", "Higher means that segments lie further apart."),
    "bic": ("Fit against simplicity", "BIC", "Lower is better."),
}


def largest(segments: StepResult) -> pl.DataFrame:
    """The profiles of the segments that are drawn, each with a `title` and a `colour`."""
    profiles = segments.table("segment_profiles")
    is_noise = pl.col("segment") == NOISE
    first = profiles.sort(is_noise, "size", descending=True, maintain_order=True).head(SEGMENTS)
    shown = profiles.join(first, on="segment", how="semi", maintain_order="left")
    return shown.with_columns(
        title=pl.Series([title(*row) for row in shown["segment", "name"].rows()], dtype=pl.String),
        colour=pl.Series([colour(segment) for segment in shown["segment"]], dtype=pl.String),
    )


def title(segment: int, name: str) -> str:
    return "Outliers" if segment == NOISE else f"{segment} · {name[:1].upper()}{name[1:]}"


def titles(segments: StepResult) -> dict[int, str]:
    rows = segments.table("segment_profiles")["segment", "name"].rows()
    return {segment: title(segment, name) for segment, name in rows}


def colour(segment: int) -> str:
    """It follows the id, and so stays the same from run to run."""
    return style.MUTED if segment == NOISE else style.PALETTE[segment % len(style.PALETTE)]


def _if_cut(segments: StepResult) -> str:
    count = len(segments.table("segment_profiles"))
    return f" The {SEGMENTS} largest of {count:,} are shown." if count > SEGMENTS else ""


def segment_sizes(segments: StepResult) -> Figure:
    """Each segment's share of the members, and of the revenue."""
    rows, who = largest(segments), names.members(segments)
    shares = [("share", who, style.FAINT), ("revenue_share", "revenue", style.ACCENT)]
    traces = [
        charts.bars(f"Share of {what}", own.to_list(), tone, [percent(share or 0) for share in own])
        for column, what, tone in shares
        if (own := rows[column]).count()
    ]
    traces[-1]["marker"] = {"color": style.ACCENT}
    return style.figure(
        "Size and worth" if len(traces) > 1 else "Size",
        f"Each segment's share of all {who}{', and of revenue' * (len(traces) > 1)}."
        + _if_cut(segments),
        traces,
        48 * len(rows) + 60,
        showlegend=len(traces) > 1,
        bargap=0.3,
        xaxis=charts.room_for_labels(traces),
        yaxis=style.named_rows(rows["title"].to_list()),
    )


def segment_traits(segments: StepResult) -> Figure:
    """What is typical of each segment, in the features that tell them apart most."""
    rows, traits = largest(segments), segments.table("segment_traits")
    traits = traits.join(rows, on="segment", how="semi", maintain_order="left")
    reach = traits.group_by("feature", maintain_order=True).agg(pl.col("difference").abs().max())
    features = reach.filter(pl.col("difference").rank("ordinal", descending=True) <= TRAITS)
    found = {(row["segment"], row["feature"]): row for row in traits.iter_rows(named=True)}
    cells = [[found[id, name] for name in features["feature"]] for id in rows["segment"]]
    labels = [
        [
            _value(segments, cell["feature"], cell["typical"])
            if cell["level"] is None
            else f"{percent(cell['typical'])} {cell['level']}"
            for cell in row
        ]
        for row in cells
    ]
    return charts.matrix(
        "What sets each segment apart",
        "A typical member's figures. Blue is above everyone's average, and orange below."
        + _if_cut(segments),
        (rows["title"].to_list(), [names.feature_name(segments, f) for f in features["feature"]]),
        ([[cell["difference"] for cell in row] for row in cells], labels),
        {"colorscale": style.OPPOSITES, "zmin": -1.6, "zmax": 1.6},
    )


def _is_day(segments: StepResult, feature: str) -> bool:
    column = segments.table("exemplars")["features"].struct[feature]
    return column.dtype in (pl.Date, pl.Datetime)


def _value(segments: StepResult, feature: str, value: float) -> str:
    if _is_day(segments, feature):
        return f"{datetime(1970, 1, 1) + timedelta(days=value):%Y-%m-%d}"
    return percent(value) if feature in names.categories(segments) else names.number(value)


def _preparation(segments: StepResult) -> Preparation:
    return Preparation(**segments.manifest.details["preparation"])


def map_axes(segments: StepResult) -> dict[str, Number]:
    """The features that can be an axis of the map."""
    return {f.name: f for f in _preparation(segments).features if isinstance(f, Number)}


def segment_map(segments: StepResult, x: str | None = None, y: str | None = None) -> Figure:
    """A sample of the members by two features or, of more than three, by their main directions."""
    rows, preparation, axes = largest(segments), _preparation(segments), map_axes(segments)
    quota = rows.select("segment", quota=(pl.col("share") * DOTS).clip(FEWEST_DOTS))
    sample = (
        segments.table("exemplars")
        .join(quota, on="segment", maintain_order="left")
        .sample(fraction=1, shuffle=True, seed=0)
        .filter(pl.int_range(pl.len()).over("segment") < pl.col("quota"))
    )
    table = sample["features"].struct.unnest()
    if x or y or 2 <= len(axes) == len(preparation.features) <= 3:
        spare = [name for name in axes if name not in (x, y)] or list(axes)
        ends = x or spare[0], y or spare[-1]
        (across, xaxis), (up, yaxis) = (_axis(segments, axes[end], table[end]) for end in ends)
    else:
        (across, xaxis), (up, yaxis) = _main_directions(segments, preparation, table)
    traces = [
        {"x": across[own].round(3).tolist(), "y": up[own].round(3).tolist(), "mode": "markers"}
        | {"name": text(name, 30), "hoverinfo": "text", "hovertext": text(name, 60)}
        | {"marker": {"color": tone, "size": 6, "opacity": 0.7, "symbol": "x" if id < 0 else 0}}
        for id, name, tone in rows["segment", "title", "colour"].rows()
        if (own := (sample["segment"] == id).to_numpy()).any()
    ]
    return style.figure(
        "Map of the segments",
        f"Each dot is one of a sample of {len(sample):,} {names.members(segments)}. Those that "
        "lie close together are alike." + _if_cut(segments),
        traces,
        460,
        showlegend=True,
        legend={"orientation": "v", "x": 1.02, "y": 1, "yanchor": "top", "itemsizing": "constant"},
        xaxis=xaxis,
        yaxis=yaxis,
    )


def _axis(segments: StepResult, feature: Number, column: pl.Series) -> tuple[Floats, Spec]:
    """Places on the scale that the segments were made on, with marks in the feature's own units."""
    values = as_numbers(column).fill_null(feature.median).to_numpy()
    axis = style.titled(names.feature_name(segments, feature.name))
    if feature.log_unit and values.max() > feature.log_unit:
        steps = style.round_steps(feature.log_unit, max(values.max(), -values.min()))
        marks = [0.0, *(step for step in steps if step >= feature.log_unit)]
        marks += [-mark for mark in marks if 0 < mark <= -values.min()]  # such as refunds
        places = feature.encode(column)[:, 0], feature.encode(pl.Series(marks))[:, 0]
    elif _is_day(segments, feature.name):
        marks = np.linspace(values.min(), values.max(), 5).tolist()
        places = values, np.array(marks)
    else:
        is_share = feature.name in names.categories(segments)
        return values, axis | {"tickformat": ".0%" if is_share else ","}
    labels = [_value(segments, feature.name, mark) for mark in marks]
    return places[0], axis | {"tickvals": places[1].tolist(), "ticktext": labels}


def _main_directions(
    segments: StepResult, preparation: Preparation, table: pl.DataFrame
) -> list[tuple[Floats, Spec]]:
    """The two principal components, each named after the features that weigh most in it."""
    blocks = {f.name: f.encode(table[f.name]) for f in preparation.features}
    owners = [name for name, block in blocks.items() for _ in range(block.shape[1])]
    points = np.hstack(list(blocks.values()))
    points = points - points.mean(axis=0)
    found: list[tuple[Floats, Spec]] = []
    for direction in np.linalg.svd(points, full_matrices=False).Vh[:2]:
        order = np.argsort(-np.abs(direction), kind="stable")
        leading = list(dict.fromkeys(owners[place] for place in order))[:2]
        words = " and ".join(names.feature_name(segments, name) for name in leading)
        axis = {"showticklabels": False, "title": {"text": text(f"Mostly: {words}", 60)}}
        found.append((points @ direction * np.sign(direction[order[0]]), axis))
    scatter = np.random.default_rng(0).random(len(points)), {"visible": False}
    return [*found, scatter][:2]


def moves_between(segments: StepResult, earlier: StepResult) -> pl.DataFrame:
    return segments.ask(segments.script("segment_moves", earlier=earlier.scan("segments")))


def segment_moves(segments: StepResult, earlier: StepResult | None = None) -> Figure:
    """How many went from each segment to each, since `earlier` or else the version before."""
    if not (earlier := earlier or segments.previous()):
        raise NothingToDrawError("Moves show once the step has a second version.")
    moves = moves_between(segments, earlier)
    sides = []
    for column, result, outside in (
        ("from_segment", earlier, "New"),
        ("to_segment", segments, "Gone"),
    ):
        named = dict(largest(result)["segment", "title"].rows())
        side = pl.col(column).replace_strict(named, default="Smaller segments")
        moves = moves.with_columns(
            pl.when(pl.col(column).is_null()).then(pl.lit(outside)).otherwise(side).alias(outside)
        )
        used = set(moves[outside])
        sides.append([n for n in (*named.values(), "Smaller segments", outside) if n in used])
    stayed = pl.col("from_segment").eq_missing(pl.col("to_segment")).all()
    totals = moves.group_by("New", "Gone").agg(pl.sum("entities"), stayed)
    cells = {(one, other): (count, same) for one, other, count, same in totals.rows()}
    table = [[cells.get((one, other), (0, False)) for other in sides[1]] for one in sides[0]]
    most = max((count for count, same in cells.values() if not same), default=1)
    return charts.matrix(
        "Moves between segments",
        f"The number of {names.members(segments)} who went from the segment on the left to the "
        "one on top. Blue cells stayed; the deeper the orange, the more moved.",
        (sides[0], sides[1]),
        (
            [[0.45 if same else -((count / most) ** 0.5) for count, same in row] for row in table],
            [[f"{count:,}" if count else "" for count, _ in row] for row in table],
        ),
        {"colorscale": style.OPPOSITES, "zmin": -1, "zmax": 1},
        (f"Version {earlier.number}", f"Version {segments.number}"),
    )


def _curve(segments: StepResult, curve: str, lack: str) -> Spec:
    points = segments.table("segment_curves").filter(curve=curve)
    if points.is_empty():
        raise NothingToDrawError(lack)
    line = {"x": points["x"].to_list(), "y": points["y"].to_list(), "hoverinfo": "x+y"}
    return line | {"line": {"color": style.ACCENT, "width": 2.5}, "marker": {"size": 8}}


def elbow(segments: StepResult, curve: str = "sse") -> Figure:
    """A measure against the number of segments: `sse`, `silhouette` or `bic`."""
    line = _curve(segments, curve, "This curve is drawn where a step chooses k itself (k: auto).")
    heading, measure, reading = CURVES[curve]
    k = segments.manifest.details["chosen"]["k"]
    drawn = style.figure(
        heading,
        f"{reading} The dashed line is the number that was chosen.",
        [line | {"mode": "lines+markers"}],
        300,
        xaxis={"tickformat": "d", "dtick": 1 + len(line["x"]) // 15, "showgrid": False}
        | style.titled("Number of segments"),
        yaxis={"tickformat": ",~r"} | style.titled(measure),
    )
    return drawn.add_vline(k, line={"dash": "dash", "color": style.WARM, "width": 2})


def k_distances(segments: StepResult) -> Figure:
    """The curve from whose knee DBSCAN took its radius."""
    line = _curve(segments, "k_distance", "This curve is drawn for DBSCAN with eps: auto.")
    who, eps = names.members(segments), segments.manifest.details["chosen"]["eps"]
    drawn = style.figure(
        "Distance to the nearest neighbours",
        f"The {who}, from those in the densest crowd to the most isolated. The dashed line is "
        f"the chosen radius, {eps:.2g}: those above it have too few neighbours to start a segment.",
        [line | {"mode": "lines"}],
        300,
        xaxis={"tickformat": ".0%", "showgrid": False} | style.titled(f"Share of {who}"),
        yaxis={"rangemode": "tozero"} | style.titled("k-distance"),
    )
    return drawn.add_hline(eps, line={"dash": "dash", "color": style.WARM, "width": 2})
