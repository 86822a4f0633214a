"""The Models page."""

from functools import partial

import streamlit as st

from lodeflow import plots
from lodeflow.config.models import MODEL_KINDS
from lodeflow.dashboard import comparison
from lodeflow.dashboard.choosing import Choice, Topic, choose
from lodeflow.dashboard.drawing import ROWS, chart, show, show_figure, side_by_side, table
from lodeflow.plots.machinery import pictures
from lodeflow.plots.models import class_name, classes_with_curves, metric_name, overview
from lodeflow.plots.results import Results
from lodeflow.plots.style import drawable
from lodeflow.report import models
from lodeflow.report.blocks import Notice, Picture

TOPIC = Topic(
    "Models",
    "How well can we tell what will happen?",
    MODEL_KINDS,
    "history: {kind: features, input: sales, label: {churn: 28d}}\n"
    "churn: {kind: svm, input: history, target: churn}",
)


def page(results: Results) -> None:
    if choice := choose(results, TOPIC):
        show(models.tiles(choice.result), *models.warnings(choice.result))
        views = {
            "How good it is": _quality,
            "Right and wrong": _mistakes,
            "How it decides": _workings,
            "Predictions": _predictions,
        }
        comparison.tabs_with_changes("models", views, choice)


def _quality(choice: Choice) -> None:
    model = choice.result
    show(models.findings(model))
    measured = model.table("model_metrics")
    metrics = list(dict.fromkeys([overview(model)["metric"], *measured["metric"]]))
    metric = st.selectbox("Measure", metrics, format_func=metric_name, width=320)
    side_by_side(
        drawable(
            *(
                partial(draw, model, metric)
                for draw in (plots.beside_baselines, plots.metric_history)
            )
        )
    )
    show(models.metrics(model, "test"))


def _mistakes(choice: Choice) -> None:
    model, of_class = choice.result, None
    if overview(model)["task"] == "regression":
        chart(plots.predicted_against_actual, model)
        return
    if len(classes := classes_with_curves(model)) > 1:
        of_class = st.selectbox("Class", classes, format_func=partial(class_name, model), width=320)
    side_by_side(
        drawable(partial(plots.gains, model, of_class), partial(plots.roc, model, of_class))
    )
    chart(plots.confusion_matrix, model)


def _workings(choice: Choice) -> None:
    model = choice.result
    drawers = (plots.importance, plots.svm_boundary, plots.learning_curves)
    for figure in drawable(*(partial(draw, model) for draw in drawers)):
        show_figure(figure)
    show(*(Picture(*picture) for picture in pictures(model)), models.making(model))
    if len(model.table("net_layers")):
        show(models.layers(model))


def _predictions(choice: Choice) -> None:
    if not (scorers := {scores.name: scores for scores in models.scorers(choice.result)}):
        example = f"scores: {{kind: score, input: customers, model: {choice.result.name}}}"
        show(
            Notice(
                "Nothing was scored with this version",
                "A step like this one does that:",
                code=example,
            )
        )
        return
    first, second, _ = st.columns(3)
    scores = scorers[first.selectbox("Scored by the step", list(scorers))]
    search = second.text_input("Id", placeholder="All or part of it").strip()
    show(*models.drift(scores))
    table(models.predictions(scores, search, ROWS), "Nobody with such an id was scored.")
