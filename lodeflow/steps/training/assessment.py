"""A model beside its baselines, on each side of the split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from lodeflow.arrays import Floats
from lodeflow.learning import baselines, curves, splitting
from lodeflow.learning.arrays import Predict, Prepared
from lodeflow.learning.columns import as_numbers
from lodeflow.learning.comparison import verdict
from lodeflow.learning.metrics import METRICS, Answers, choose_threshold, measure
from lodeflow.learning.target import Target
from lodeflow.steps.training.family import Examples, Lesson, Predictor, in_pieces

# Turns rows that have no prepared columns into numbers for the linear baselines.
StandIn = Callable[[pl.DataFrame], Prepared]
MEASURED_TRAIN_ROWS = 10_000
STAND_IN_ROWS = 20_000
BASELINE_WORDS = {
    "majority": "always giving the commonest class",
    "mean": "always giving the mean",
    "lda": "linear discriminant analysis",
    "logistic": "logistic regression",
    "linear": "linear regression",
    "recency": "recency alone",
}


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    is_baseline: bool
    answers: dict[str, Answers]  # by side

    @property
    def test(self) -> Answers:
        return self.answers["test"]

    def labelled(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.select(
            pl.lit(self.name).alias("model"), pl.all(), is_baseline=self.is_baseline
        )


def sides(lesson: Lesson, test: Examples) -> dict[str, Examples]:
    train = lesson.train.take(slice(MEASURED_TRAIN_ROWS))
    return {"train": train, "validation": lesson.validation, "test": test}


def answer(
    predictor: Predictor, examples: dict[str, Examples], metric: str, threshold: float | None = None
) -> dict[str, Answers]:
    """Without a `threshold`, the validation rows choose one."""
    outputs = {side: predictor(rows) for side, rows in examples.items()}
    if threshold is None:
        threshold = choose_threshold(examples["validation"].truth, outputs["validation"], metric)
    return {
        side: Answers(rows.truth, outputs[side], threshold, rows.groups)
        for side, rows in examples.items()
    }


def baseline_contenders(
    lesson: Lesson, examples: dict[str, Examples], stand_in: StandIn | None
) -> list[Contender]:
    """Chance comes first."""
    name, constant = baselines.chance(lesson.train.truth, lesson.target)
    even_odds = 0.5 if lesson.target.task == "binary" else None
    answers = answer(lambda rows: constant(len(rows)), examples, lesson.metric, even_odds)
    predictors = _linear_baselines(lesson, stand_in) | _recency_baseline(lesson)
    return [Contender(name, True, answers)] + [
        Contender(name, True, answer(predictor, examples, lesson.metric))
        for name, predictor in predictors.items()
    ]


def _linear_baselines(lesson: Lesson, stand_in: StandIn | None) -> dict[str, Predictor]:
    def points(examples: Examples) -> Prepared:
        return stand_in(examples.rows) if stand_in else examples.points

    def predict(model: Predict, examples: Examples) -> Floats:
        return model(points(examples))

    if not (columns := points(lesson.train.take(slice(1))).shape[1]):
        return {}
    most = baselines.rows_to_fit(columns, lesson.target)
    train = lesson.train.take(slice(min(most, STAND_IN_ROWS) if stand_in else most))
    if lesson.target.classes and np.ptp(train.truth) == 0:
        train = lesson.train.take(splitting.sample(lesson.train.truth, len(train))[0])
    models = baselines.linear_models(points(train), train.truth, lesson.target)
    return {name: in_pieces(partial(predict, m), STAND_IN_ROWS) for name, m in models.items()}


def _recency_baseline(lesson: Lesson) -> dict[str, Predictor]:
    target, train = lesson.target, lesson.train
    recency = train.rows.schema.get("recency_days", pl.Null)
    if not ("churn" in target.name.lower() and target.task == "binary" and recency.is_numeric()):
        return {}

    def days(examples: Examples) -> Floats:
        return as_numbers(examples.rows["recency_days"]).fill_null(0).clip(0).to_numpy()

    predict = baselines.recency(days(train), train.truth)
    return {"recency": lambda examples: predict(days(examples))}


def metrics_table(contenders: list[Contender], target: Target) -> pl.DataFrame:
    def own(contender: Contender) -> pl.DataFrame:
        rows = [
            (side, metric, value)
            for side, answers in contender.answers.items()
            for metric, value in measure(answers, target.task).items()
        ]
        table = pl.DataFrame(rows, ["split", "metric", "value"], orient="row")
        return contender.labelled(table.fill_nan(None))

    return pl.concat(map(own, contenders))


def test_tables(contenders: list[Contender], target: Target) -> dict[str, pl.DataFrame]:
    drawn = contenders if target.task == "binary" else contenders[:1]
    lines = [each.labelled(curve) for each in drawn for curve in curves.curves(each.test, target)]
    tables = {"model_curves": pl.concat(lines)} if lines else {}
    if target.classes:
        tables["model_confusion"] = curves.confusion(contenders[0].test, target)
    return tables


def best_of(contenders: list[Contender], metric: str) -> Contender:
    return max(contenders, key=lambda each: METRICS[metric].sign * METRICS[metric].of(each.test))


def beats(model: Contender, chance: Contender, metric_name: str) -> bool:
    """Luck alone would beat chance half the time, so that takes a significant lead."""
    return verdict(METRICS[metric_name], model.test, chance.test) > 0


def doubt(
    model: Contender, others: list[Contender], metric_name: str, *, beats_chance: bool
) -> str | None:
    """A tie with a simpler model is common, and no reason to distrust the scores."""
    metric, chance, best = METRICS[metric_name], others[0], best_of(others, metric_name)
    if not beats_chance:
        rival, how = chance, "not significantly better"
    elif verdict(metric, model.test, best.test) < 0:
        rival, how = best, "significantly worse"
    else:
        return None
    ours, theirs = (metric.text(metric.of(each.test)) for each in (model, rival))
    return (
        f"It is {how} than {BASELINE_WORDS[rival.name]}: {metric.label} {ours} against {theirs} "
        "on the test rows."
    )
