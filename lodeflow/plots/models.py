"""Figures of a trained model: how well it does, and what it relies on."""

from typing import Any

import polars as pl

from lodeflow.learning.metrics import METRICS
from lodeflow.plots import charts, names, style
from lodeflow.plots.results import StepResult
from lodeflow.plots.style import Figure, NothingToDrawError, Spec, text
from lodeflow.wording import percent

LOWER_IS_BETTER = [name for name, metric in METRICS.items() if metric.sign < 0]
FEATURES, CLASSES = 12, 26
THIS_MODEL = "This model"


def overview(model: StepResult) -> dict[str, Any]:
    return model.table("model_overview").row(0, named=True)


def metric_name(metric: str) -> str:
    return names.METRICS.get(metric) or names.plain(metric)


def model_name(name: str, is_baseline: bool) -> str:
    return names.BASELINES.get(name) or names.plain(name) if is_baseline else THIS_MODEL


def class_name(model: StepResult, value: str) -> str:
    """A bare yes or no says little, so it is told with its column."""
    answer = {"true": "yes", "false": "no", "1": "yes", "0": "no", "yes": "yes", "no": "no"}
    about = overview(model)
    if about["task"] == "binary" and (word := answer.get(value.lower())):
        return f"{names.plain(about['target'])}: {word}"
    return value


def rows_of(model: StepResult, table: str, lack: str) -> pl.DataFrame:
    if (rows := model.table(table)).is_empty():
        raise NothingToDrawError(lack)
    return rows


def _tested(model: StepResult, metric: str) -> pl.DataFrame:
    return model.table("model_metrics").filter(split="test", metric=metric).drop_nulls("value")


def beside_baselines(model: StepResult, metric: str | None = None) -> Figure:
    """The model and the simple rules that it has to beat, on the test rows."""
    metric = metric or overview(model)["metric"]
    is_loss = metric in LOWER_IS_BETTER
    rows = _tested(model, metric).sort("value", descending=not is_loss, maintain_order=True)
    if rows.is_empty():
        raise NothingToDrawError(f"This model has no measure of {metric_name(metric)}.")
    colours = [style.FAINT if is_baseline else style.ACCENT for is_baseline in rows["is_baseline"]]
    values = rows["value"].to_list()
    traces = [charts.bars("", values, colours, [names.score(value) for value in values])]
    return style.figure(
        "Beside simpler methods",
        f"{metric_name(metric)} on examples that none of them learned from. "
        f"{'Lower' if is_loss else 'Higher'} is better.",
        traces,
        max(48 * len(rows) + 20, 320),
        bargap=0.45,
        xaxis=charts.room_for_labels(traces),
        yaxis=style.named_rows(
            [model_name(*row) for row in rows["model", "is_baseline"].rows()], 24
        ),
    )


def metric_history(model: StepResult, metric: str | None = None) -> Figure:
    """A metric of each version up to this one, beside that version's best baseline."""
    metric = metric or overview(model)["metric"]
    best = min if metric in LOWER_IS_BETTER else max
    rows = []
    for old in model.history(charts.VERSIONS):
        own, others = (_tested(old, metric).filter(is_baseline=b)["value"] for b in (False, True))
        rows.append((old.number, old.day, best(own, default=None), best(others, default=None)))
    if len(rows) < 2:
        raise NothingToDrawError("The trend shows once the step has a second version.")
    values = [value for row in rows for value in row[2:] if value is not None] or [0]
    room = 0.05 * max(map(abs, values)) or 1  # so that a wobble does not look like a leap
    return charts.over_versions(
        "From version to version",
        f"{metric_name(metric)}, each version on its own test rows.",
        pl.DataFrame(rows, ["version", "day", "own", "others"], orient="row"),
        [(THIS_MODEL, "own", style.ACCENT), ("Best simpler method", "others", style.FAINT)],
        {"hoverformat": ".3~r", "range": [min(values) - room, max(values) + room]},
    )


def classes_with_curves(model: StepResult) -> list[str]:
    curves = model.table("model_curves")
    return [] if curves.is_empty() else curves["class"].drop_nulls().unique().sort().to_list()


def _shares(model: StepResult, curve: str, of_class: str | None) -> tuple[list[Spec], str]:
    """The model's curve over its best baseline's and the diagonal; and the class, in words."""
    if not (classes := classes_with_curves(model)):
        raise NothingToDrawError("Only a model of classes has this curve.")
    of_class = of_class or classes[0]
    points = model.table("model_curves").filter(pl.col("class") == of_class, curve=curve)
    rivals = points.filter("is_baseline", pl.col("model") != "majority")
    # Of several baselines, the one that a shop would otherwise use, or else the best.
    liked = ["recency", overview(model)["best_baseline"], *rivals["model"].head(1)]
    rival = next((name for name in liked if name in rivals["model"]), None)
    guess = {"x": [0, 1], "y": [0, 1], "name": "Guessing", "hoverinfo": "skip"}
    traces = [guess | {"line": {"color": style.FAINT, "dash": "dot", "width": 1.5}}]
    lines = [(points.filter(~pl.col("is_baseline")), THIS_MODEL, style.ACCENT)]
    if rival:
        lines.insert(0, (rivals.filter(model=rival), model_name(rival, True), style.WARM))
    traces += [
        {"x": own["x"].to_list(), "y": own["y"].to_list(), "name": text(name), "hoverinfo": "x+y"}
        | {"line": {"color": colour, "width": 2.5 if name == THIS_MODEL else 1.8}}
        for own, name, colour in lines
    ]
    return [trace | {"mode": "lines"} for trace in traces], f'"{class_name(model, of_class)}"'


def _square(title: str, caption: str, traces: list[Spec], across: str, up: str) -> Figure:
    axis = {"tickformat": ".0%", "range": [-0.01, 1.02]}
    return style.figure(
        title,
        caption,
        traces,
        380,
        showlegend=True,
        legend={
            "orientation": "v",
            "x": 0.99,
            "y": 0.03,
            "xanchor": "right",
            "traceorder": "reversed",
        },
        xaxis=axis | style.titled(across),
        yaxis=axis | style.titled(up),
    )


def roc(model: StepResult, of_class: str | None = None) -> Figure:
    """Cases found against false alarms. Of several classes, the first unless one is named."""
    traces, name = _shares(model, "roc", of_class)
    caption = f"The nearer the top left, the better it tells {name} from the rest."
    return _square(
        "Finds against false alarms (ROC)", caption, traces, "False alarms", "Cases found"
    )


def gains(model: StepResult, of_class: str | None = None) -> Figure:
    """The cases that are reached by taking the highest scores first."""
    traces, name = _shares(model, "gains", of_class)
    caption = f"Taking the highest scores first, how much of {name} you reach."
    across = f"Share of {names.members(model)} taken"
    return _square("What a campaign reaches (gains)", caption, traces, across, "Cases reached")


def predicted_against_actual(model: StepResult) -> Figure:
    """A regression's predictions beside the true values."""
    lack = "Only a model of a number has this figure."
    points = rows_of(model, "model_curves", lack).filter(curve="fit", is_baseline=False)
    if points.is_empty():
        raise NothingToDrawError(lack)
    ends, target = [points["x"].min(), points["x"].max()], overview(model)["target"]
    dots: Spec = {"x": points["x"].to_list(), "y": points["y"].to_list(), "mode": "markers"}
    dots |= {"marker": {"color": style.ACCENT, "opacity": 0.5}, "hoverinfo": "x+y"}
    line = {"x": ends, "y": ends, "mode": "lines", "line": {"color": style.WARM, "dash": "dot"}}
    return style.figure(
        "Predicted against actual",
        f"{names.feature_name(model, target)}, in some test rows. Dots on the line are right.",
        [dots, line | {"hoverinfo": "skip"}],
        420,
        xaxis=style.titled("Actual"),
        yaxis=style.titled("Predicted"),
    )


def confusion_matrix(model: StepResult) -> Figure:
    """What was true against what the model said."""
    pairs = rows_of(model, "model_confusion", "Only a model of classes has a confusion matrix.")
    counts = {
        (actual, said): count
        for actual, said, count in pairs["actual", "predicted", "count"].rows()
    }
    totals = dict(pairs.group_by("actual").agg(pl.sum("count")).rows())
    every = sorted({name for pair in counts for name in pair})
    shown = sorted(sorted(every, key=lambda name: -totals.get(name, 0))[:CLASSES])

    def share(actual: str, said: str) -> float:
        return float(counts.get((actual, said), 0) / totals.get(actual, 1))

    def label(actual: str, said: str) -> str:
        count = counts.get((actual, said), 0)
        return (
            f"{count:,} ({percent(share(actual, said))})" if len(shown) <= 5 else f"{count or ''}"
        )

    titles = [class_name(model, name) for name in shown]
    return charts.matrix(
        "Right and wrong (confusion matrix)",
        "Test rows, by what was true and what the model said. Blue is right, and orange is wrong."
        + f" The {CLASSES} commonest of {len(every):,} classes are shown." * (len(every) > CLASSES),
        (titles, titles),
        (
            [[share(a, s) ** 0.5 * (1 if a == s else -1) for s in shown] for a in shown],
            [[label(actual, said) for said in shown] for actual in shown],
        ),
        {"colorscale": style.OPPOSITES, "zmin": -1, "zmax": 1},
        ("What was true", "What the model said"),
    )


def importance(model: StepResult) -> Figure:
    """The columns that the model relies on most."""
    lack = "This kind of model reads no columns to rank."
    rows = rows_of(model, "model_importance", lack).filter(pl.col("importance") > 0).head(FEATURES)
    if rows.is_empty():
        raise NothingToDrawError("No column makes a difference to this model.")
    colours = [style.BAD if leaks else style.ACCENT for leaks in rows["gives_target_away"]]
    values = rows["importance"].to_list()
    labels = [names.score(value) for value in values]
    traces = [charts.bars("", values, colours, labels)]
    return style.figure(
        "What it relies on",
        "How much worse the model's measure gets when this alone is scrambled."
        + " Red gives the answer away." * bool(rows["gives_target_away"].any()),
        traces,
        style.ROW_HEIGHT * len(rows) + 20,
        bargap=0.4,
        xaxis=charts.room_for_labels(traces),
        yaxis=style.named_rows([names.feature_name(model, name) for name in rows["feature"]], 40),
    )
