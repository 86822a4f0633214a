"""Training any model: split, prepare, fit, assess, explain, and promote or not."""

from collections.abc import Callable

import numpy as np
import polars as pl

from lodeflow import progress, resources, threads
from lodeflow.arrays import Bools
from lodeflow.config.models import ModelStep
from lodeflow.errors import ConfigError, InputError
from lodeflow.learning.drift import Histogram
from lodeflow.learning.explanation import giveaways, permutation_importance
from lodeflow.learning.metrics import METRICS, Answers, choose_metric
from lodeflow.learning.preparation import Preparation
from lodeflow.steps.entities import default_features
from lodeflow.steps.job import Job
from lodeflow.steps.training import assessment, choosing, promotion, report
from lodeflow.steps.training.assessment import Contender, StandIn
from lodeflow.steps.training.family import (
    Card,
    Examples,
    Fitted,
    Lesson,
    Predictor,
    Stored,
    on_points,
    points_of,
)
from lodeflow.steps.training.labelled import Labelled, churn_of, read_labelled
from lodeflow.store.records import Summary
from lodeflow.store.result import Result


def train(
    job: Job[ModelStep], fit: Callable[[Lesson], Fitted], stand_in: StandIn | None = None
) -> Result:
    """`stand_in` gives the linear baselines numbers for rows that have no columns to read."""
    step, source = job.step, job.input
    progress.report("preparing")
    labelled = read_labelled(source, step, job.previous)
    target, metric = labelled.target, choose_metric(step.metric, labelled.target)
    if step.threshold is not None and target.task != "binary":
        raise ConfigError(f'threshold: "{target.name}" does not have exactly two classes.')
    columns = choosing.allowed_columns(labelled, source, step) if step.reads_columns else []
    preparation = choosing.prepare(labelled, columns, source, step) if columns else None
    _require_memory(labelled, preparation)
    training, validation, test = (_examples(labelled, rows, preparation) for rows in labelled.split)
    lesson = Lesson(target, training, validation, metric, preparation)

    fitted = fit(lesson)

    progress.report("testing")
    card = Card(
        target=target,
        preparation=preparation,
        family=fitted.details,
        chosen=fitted.chosen,
        made_from=source.manifest.parameters,
        id_column=labelled.id_column,
        keyed_by=labelled.keyed_by,
        churn=churn_of(source, target.name),
        units=source.manifest.details.get("units", {}),
    )
    stored = Stored(step.kind, step.model_dump(mode="json"), card, fitted.files.__getitem__)
    predictor, sides = stored.predictor(job.inputs), assessment.sides(lesson, test)
    model = Contender(job.name, False, assessment.answer(predictor, sides, metric, step.threshold))
    _require_finite(model, metric)
    with threads.one_blas_thread():
        baselines = assessment.baseline_contenders(lesson, sides, stand_in)
    contenders = [model, *baselines]
    card.threshold = model.test.threshold
    card.beats_chance = assessment.beats(model, baselines[0], metric)
    doubt = assessment.doubt(model, baselines, metric, beats_chance=card.beats_chance)
    card.warnings = [doubt] if doubt else []

    tables = {"model_metrics": assessment.metrics_table(contenders, target)}
    tables |= assessment.test_tables(contenders, target) | fitted.tables
    # One number of an embedding means nothing by itself.
    if preparation and not default_features(source):
        tables["model_importance"] = _explain(card, lesson, predictor, model.answers["validation"])
    if fitted.illustrate:
        tables |= fitted.illustrate(card.influential)

    is_test = labelled.split.test
    decision = promotion.decide(
        job, promotion.Candidate(card, columns, metric, test, labelled.keys[is_test], model.test)
    )
    tables |= {
        "model_overview": report.overview(step.kind, card, labelled, contenders, metric),
        "model_promotions": decision.table(),
        promotion.SEEN: pl.DataFrame({"key": np.unique(labelled.keys[~is_test])}),
    }
    findings = report.findings(model.test, card, tables.get("model_importance")) + fitted.findings
    left_out = preparation and not default_features(source) and preparation.note
    notes = [report.split_note(labelled), *labelled.notes, *fitted.notes]
    summary = Summary(
        headline=report.headline(contenders, metric, card),
        findings=[decision.reason] * bool(job.previous) + findings,
        warnings=card.warnings,
        notes=[*notes, left_out] if left_out else notes,
    )
    defers_to = job.previous.id if job.previous and not decision.is_promoted else None
    return Result({**tables}, summary, card.model_dump(mode="json"), fitted.files, defers_to)


def _require_memory(labelled: Labelled, preparation: Preparation | None) -> None:
    """For the table and its sides, their prepared columns, and each contender's probabilities."""
    rows, width = len(labelled.truth), preparation.width if preparation else 0
    resources.require_memory(
        2 * labelled.table.estimated_size()
        + rows * (8 * width + 24 * len(labelled.target.classes)),
        f"Training on {rows:,} rows of {width:,} prepared columns",
        "Choose fewer with `features`, or train on a sample.",
    )


def _require_finite(model: Contender, metric_name: str) -> None:
    """No comparison could tell that such a model is worse."""
    metric = METRICS[metric_name]
    if not (np.isfinite(model.test.outputs).all() and np.isfinite(metric.of(model.test))):
        raise InputError(
            f"The model has no finite {metric.label} on the test rows, so it is not kept. Check "
            "that their target varies, and has no extreme values."
        )


def _examples(labelled: Labelled, chosen: Bools, preparation: Preparation | None) -> Examples:
    rows = labelled.table.filter(chosen)
    points = points_of(rows, preparation)
    rows = rows.with_columns(labelled.entities.filter(chosen))
    return Examples(rows, points, labelled.truth[chosen], labelled.groups[chosen])


def _explain(card: Card, lesson: Lesson, predictor: Predictor, answers: Answers) -> pl.DataFrame:
    """The table of importance. What `score` needs for reasons and drift goes on the card."""
    assert lesson.preparation
    blocks, training = lesson.preparation.blocks, lesson.train
    importance = permutation_importance(
        on_points(predictor), lesson.validation.points, answers, blocks, METRICS[lesson.metric]
    )
    by_influence = importance.sort("influence", descending=True, maintain_order=True)
    card.influential = by_influence["feature"].to_list()
    card.typical = training.points.mean(axis=0, dtype=float).tolist()
    sample = training.rows.head(choosing.ROWS_TO_PREPARE_ON)
    if card.churn:  # lifetime totals grow from one cut-off to the next, which is no news
        sample = sample.filter(pl.col("as_of") == pl.col("as_of").max())
    card.histograms = [Histogram.fit(f, sample[f.name]) for f in lesson.preparation.features]
    # One row of each entity, or else any column that tells entities apart would be named.
    apart = np.sort(np.unique(training.groups, return_index=True)[1])
    card.giveaways = leaks = giveaways(training.points[apart], training.truth[apart], blocks)
    if leaks:
        card.warnings.append(report.giveaway_warning(leaks, lesson.target.name))
    return importance.drop("influence").with_columns(
        gives_target_away=pl.col("feature").is_in(leaks)
    )
