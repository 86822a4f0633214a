"""A trained model in words, and as its row of `model_overview`."""

import json

import numpy as np
import polars as pl

from lodeflow.learning.metrics import METRICS, Answers
from lodeflow.steps.training.assessment import BASELINE_WORDS, Contender, best_of
from lodeflow.steps.training.family import Card
from lodeflow.steps.training.labelled import Labelled
from lodeflow.wording import counted, listed, percent

NAMED_COLUMNS = 3
MINOR = 0.05  # of the most important column


def headline(contenders: list[Contender], metric_name: str, card: Card) -> str:
    metric, (model, chance, *others) = METRICS[metric_name], contenders

    def value(contender: Contender) -> str:
        return metric.text(metric.of(contender.test))

    rivals = [best_of(others, metric_name)] if others else []
    rivals += [each for each in others if each.name == "recency" and each not in rivals]
    against = [f"{value(each)} for {BASELINE_WORDS[each.name]}" for each in rivals]
    rows = "a later period" if card.churn else counted(len(model.test.truth), "test row")
    return (
        f"{metric.label} {value(model)} on {rows}, against "
        f"{listed([*against, f'{value(chance)} for chance'])}"
    )


def findings(test: Answers, card: Card, importance: pl.DataFrame | None) -> list[str]:
    target, found = card.target, []
    if target.task == "binary":
        order = np.argsort(-test.outputs[:, 1], kind="stable")
        top, overall = test.truth[order[: -(-len(order) // 10)]].mean(), test.truth.mean()
        found.append(
            f"Of the tenth that it rated riskiest, {percent(top)} then bought nothing, against "
            f"{percent(overall)} of all {counted(len(order), 'active customer')}."
            if card.churn
            else f"Of the tenth that it scored highest, {percent(top)} have {target.name} "
            f'"{target.classes[1]}", against {percent(overall)} of all.'
        )
        precision, recall = (METRICS[name].of(test) for name in ("precision", "recall"))
        found.append(
            f"From a score of {card.threshold:.2g} it finds {percent(recall)} of them, and is "
            f"right about {percent(precision)} of those that it flags."
            if test.predicted.any()
            else f"It flags none, since no score reaches {card.threshold:g}. Go by their order."
        )
    elif target.classes:
        right, classes = METRICS["accuracy"].of(test), len(target.classes)
        found.append(f"It puts {right:.1%} of the test rows in the right one of {classes} classes.")
    else:
        error, share = METRICS["mae"], METRICS["r2"].of(test)
        found.append(f"It is off by {error.text(error.of(test))} on average; R² is {share:.3f}.")
    if importance is not None:
        gain = pl.col("importance")
        leading = importance.filter(gain > 0, gain > MINOR * gain.max()).head(NAMED_COLUMNS)
        found += [f"It leans most on {listed(list(leading['feature']))}."] * bool(len(leading))
    return found


def giveaway_warning(columns: list[str], target: str) -> str:
    names = listed([f'"{name}"' for name in columns[:NAMED_COLUMNS]])
    names = (
        names if len(columns) <= NAMED_COLUMNS else f"{len(columns):,} columns, such as {names},"
    )
    return (
        f'{"Each of " * (len(columns) > 1)}{names} alone gives "{target}" away. If that is known '
        "only afterwards, leave it out with `exclude`."
    )


def split_note(labelled: Labelled) -> str:
    train, validation, test = (int(rows.sum()) for rows in labelled.split)
    return (
        f"{train:,} rows train, {validation:,} validate and {test:,} test, "
        f"split {labelled.split_by}."
    )


def overview(
    kind: str, card: Card, labelled: Labelled, contenders: list[Contender], metric: str
) -> pl.DataFrame:
    target, rival = card.target, best_of(contenders[1:], metric)
    sizes = {f"{side}_rows": int(rows.sum()) for side, rows in labelled.split._asdict().items()}
    row = {
        "kind": kind,
        "target": target.name,
        "task": target.task,
        "positive_class": target.classes[1] if target.task == "binary" else None,
        "threshold": card.threshold,
        "metric": metric,
        "value": METRICS[metric].of(contenders[0].test),
        "best_baseline": rival.name,
        "baseline_value": METRICS[metric].of(rival.test),
        "warning": " ".join(card.warnings) or None,
        "split_by": labelled.split_by,
        **sizes,
        "solver": card.chosen.get("solver"),
        "settings": json.dumps(card.chosen),
    }
    return pl.DataFrame([row]).cast({"threshold": pl.Float64}).cast({pl.Null: pl.String})
