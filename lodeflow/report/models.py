"""A model, and the steps that score with it, in words and tables."""

from collections.abc import Iterator

import polars as pl

from lodeflow.plots import names
from lodeflow.plots.models import class_name, metric_name, model_name, overview
from lodeflow.plots.results import StepResult
from lodeflow.report.blocks import Column, Notice, Sentences, Table, Tile, Tiles

SPLITS = {"test": "test rows", "validation": "validation rows", "train": "training rows"}


def tiles(model: StepResult) -> Tiles:
    about = overview(model)
    shown = []
    if about["value"] is not None:
        target = names.feature_name(model, about["target"])
        label = f'{metric_name(about["metric"])} in predicting "{target}"'
        shown.append(Tile(names.score(about["value"]), label))
    if about["baseline_value"] is not None:
        rival = model_name(about["best_baseline"], True).lower()
        shown.append(Tile(names.score(about["baseline_value"]), f"best simpler method: {rival}"))
    shown += [
        Tile(f"{about['train_rows']:,}", "examples to learn from"),
        Tile(f"{about['test_rows']:,}", "others to test it on"),
    ]
    return Tiles(shown)


def warnings(model: StepResult) -> Iterator[Notice]:
    if model.manifest.defers_to:
        reasons = model.table("model_promotions")["reason"]
        yield Notice("This version was held back", " ".join(reasons), "warning")
    if warning := overview(model)["warning"]:
        yield Notice("Use this model with care", names.in_words(model, warning), "warning")


def findings(model: StepResult) -> Sentences:
    """The measures come last, since they mean least to a manager."""
    summary, decisions = model.manifest.summary, model.table("model_promotions")["reason"]
    told = [finding for finding in summary.findings if not any(d in finding for d in decisions)]
    sentences = [names.in_words(model, sentence) for sentence in (*told, f"{summary.headline}.")]
    return Sentences("In plain words", sentences)


def making(model: StepResult) -> Sentences:
    notes = (note.replace('"as_of" from', "cut-offs from") for note in model.manifest.summary.notes)
    return Sentences("How it was made", [names.in_words(model, note) for note in notes])


def metrics(model: StepResult, split: str) -> Table:
    rows = model.table("model_metrics").filter(split=split)
    methods = [model_name(*row) for row in rows["model", "is_baseline"].rows()]
    wide = rows.with_columns(method=pl.Series(methods, dtype=pl.String)).pivot(
        "metric", index="method", values="value"
    )
    columns = [Column(metric_name(name), name, "score") for name in wide.columns[1:]]
    return Table(
        f"All measures, on the {SPLITS[split]}", "", [Column("Method", "method"), *columns], wide
    )


def layers(model: StepResult) -> Table:
    columns = [
        Column("Layer", pl.col("layer").str.replace_all("_", " ")),
        Column("Shape of its output", "output_shape"),
        Column("Weights", "parameters", "count"),
        Column("Operations for one row", "flops", "count"),
    ]
    return Table("The layers of the net", "", columns, model.table("net_layers"))


def scorers(model: StepResult) -> list[StepResult]:
    """The newest version of each `score` step that used this version of the model."""
    found = []
    for step in model.results.current("score"):
        versions = [*model.results.versions(step.name), step]
        found += [v for v in versions if v.manifest.inputs["model"] == model.version.id][-1:]
    return found


def predictions(scores: StepResult, search: str, rows: int) -> Table:
    model = scores.input("model")
    about = overview(model)
    totals = scores.ask(scores.script("prediction_counts"), search=search).row(0, named=True)
    order = "revenue_at_risk" if totals["has_revenue"] else "score"
    query = scores.script("top_predictions", order=order)
    columns = [Column(names.member(scores), "entity")]
    if about["task"] == "regression":
        columns.append(Column("Predicted", "score", "number"))
    else:
        classes = model.table("model_confusion")["actual"].unique()
        chance = (
            f'Chance of "{class_name(model, about["positive_class"])}"'
            if about["task"] == "binary"
            else "How sure"
        )
        columns += [
            Column(
                "Prediction",
                pl.col("prediction").replace({c: class_name(model, c) for c in classes}),
            ),
            Column(chance, "score", "share"),
        ]
    reasons = pl.col("reasons").str.replace_many(names.feature_names(model), leftmost=True)
    columns += [Column("Revenue at risk", "revenue_at_risk", "count"), Column("Why", reasons)]
    return Table(
        "Predictions",
        f"{scores.manifest.summary.headline}. "
        f"The {'highest scores come' if order == 'score' else 'most revenue at risk comes'} first.",
        columns,
        scores.ask(query, search=search, rows=rows),
        totals["entities"],
        lambda: scores.fetch(query, search=search, rows=None),
    )


def drift(scores: StepResult) -> Iterator[Notice]:
    rows = scores.table("model_drift")
    if len(rows) and len(drifted := rows.filter("has_drifted")["feature"]):
        columns = "; ".join(names.feature_name(scores, name) for name in drifted)
        yield Notice(
            "These rows differ from those that the model learned from",
            f"The scores may be less reliable. What has shifted: {columns}.",
            "warning",
        )
