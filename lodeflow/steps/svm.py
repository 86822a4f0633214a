"""The `svm` step: a tuned, calibrated support vector machine on any table."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import safetensors.numpy

from lodeflow import progress, threads
from lodeflow.config.models import SvmStep
from lodeflow.learning.metrics import METRICS
from lodeflow.steps.job import Job
from lodeflow.steps.training import Fitted, Lesson, Predictor, Stored, train
from lodeflow.steps.training.family import WEIGHTS
from lodeflow.store.result import Result
from lodeflow.store.version import Version
from lodeflow.svm import boundary
from lodeflow.svm.approximate import fit_approximately
from lodeflow.svm.model import Model, Recipe, fit_exactly
from lodeflow.svm.problem import TOLERANCE
from lodeflow.svm.tuning import Trial, tune
from lodeflow.wording import counted, listed

USUAL_EPSILON = 0.1
MOST_EXACT_ROWS = 100_000
MOST_EXACT_CLASSES = 200  # each pair of them is a fit of its own
SOLVERS = {
    "linear": "Solved by stochastic descent on the hinge loss.",
    "nystroem": "Solved by stochastic descent on Nystroem's approximation of the kernel.",
}
ROWS_FOR_VARIANCE = 20_000


def run(job: Job[SvmStep]) -> Result:
    return train(job, partial(_fit, job.step))


def load(model: Stored, inputs: Mapping[str, Version]) -> Predictor:
    svm = Model.from_arrays(safetensors.numpy.load(model.read(WEIGHTS)))
    return lambda examples: svm.predict(examples.points, roughly=examples.are_made_up)


def _fit(step: SvmStep, lesson: Lesson) -> Fitted:
    points, truth, classes = lesson.train.points, lesson.train.truth, lesson.target.classes
    # On a standardised target, one range of C suits every unit.
    centre, unit = (0.0, 1.0) if classes else (float(truth.mean()), float(truth.std()))
    truth = truth if classes else (truth - centre) / unit
    recipe, free = _starting_point(step, lesson, unit)
    trials = tune(points, truth, lesson.train.groups, recipe, free, lesson.metric, len(classes))
    recipe = trials[0].recipe if trials else recipe

    progress.report("fitting")
    is_practical = len(truth) <= MOST_EXACT_ROWS and len(classes) <= MOST_EXACT_CLASSES
    if step.solver == "exact" or recipe.is_hard or (step.solver == "auto" and is_practical):
        model, fit = fit_exactly(points, truth, np.ones(len(truth)), recipe, len(classes))
        chosen: dict[str, Any] = {
            "solver": "exact",
            "support_vectors": len(fit.support),
            "kkt_violation": fit.violation,
        }
    else:
        model = fit_approximately(points, truth, recipe, len(classes), step.seed)
        chosen = {"solver": "linear" if recipe.kernel == "linear" else "nystroem"}
    if classes:
        model = model.calibrated(model.scores(lesson.validation.points), lesson.validation.truth)
    else:
        model = replace(model, slope=unit, offset=centre)

    def illustrate(important: list[str]) -> dict[str, pl.DataFrame]:
        assert lesson.preparation
        with threads.one_blas_thread():
            return boundary.draw(points, truth, classes, recipe, lesson.preparation, important)

    chosen |= _settings(recipe, unit, has_classes=bool(classes))
    return Fitted(
        files={WEIGHTS: safetensors.numpy.save(model.arrays())},
        tables={"model_tuning": _tuning_table(trials, lesson.metric, unit)} if trials else {},
        chosen=chosen,
        notes=[_note(chosen, trials)],
        illustrate=illustrate if classes else None,
    )


def _starting_point(step: SvmStep, lesson: Lesson, unit: float) -> tuple[Recipe, set[str]]:
    """The step's settings, and the names of those that are left to tuning."""
    variance = lesson.train.points[:ROWS_FOR_VARIANCE].var(axis=0, dtype=float).sum()
    recipe = Recipe(
        kernel=step.kernel,
        C=1.0 if step.C == "auto" else float(step.C),
        gamma=float(1 / (variance or 1)) if step.gamma == "auto" else step.gamma,
        degree=step.degree,
        coef0=float(step.kernel == "poly") if step.coef0 is None else step.coef0,
        is_balanced=step.class_weight == "balanced",
        epsilon=USUAL_EPSILON if step.epsilon is None else step.epsilon / unit,
    )
    is_free = {
        "C": step.C == "auto",
        "gamma": step.gamma == "auto" and step.kernel != "linear",
        "is_balanced": step.class_weight == "auto",
    }
    return recipe, {name for name in is_free if is_free[name]}


def _settings(recipe: Recipe, unit: float, *, has_classes: bool) -> dict[str, Any]:
    """Those that have an effect, as the step takes them."""
    settings: dict[str, Any] = {"kernel": recipe.kernel, "C": "inf" if recipe.is_hard else recipe.C}
    if recipe.kernel != "linear":
        settings["gamma"] = recipe.gamma
    if has_classes:
        return settings | {"class_weight": "balanced" if recipe.is_balanced else "none"}
    return settings | {"epsilon": recipe.epsilon * unit}


def _tuning_table(trials: list[Trial], metric: str, unit: float) -> pl.DataFrame:
    scale = unit if METRICS[metric].sign < 0 else 1
    rows = [
        {
            "c": recipe.C,
            "gamma": None if recipe.kernel == "linear" else recipe.gamma,
            "class_weight": "balanced" if recipe.is_balanced else "none",
            "metric": metric,
            "value": value * scale if np.isfinite(value) else None,
            "is_chosen": place == 0,
        }
        for place, (recipe, value, _) in enumerate(trials)
    ]
    return pl.DataFrame(rows, schema_overrides={"gamma": pl.Float64, "value": pl.Float64})


def _note(chosen: dict[str, Any], trials: list[Trial]) -> str:
    settings = [f"{name} {float(chosen[name]):.3g}" for name in ("C", "gamma") if name in chosen]
    settings += ["balanced classes"] * (chosen.get("class_weight") == "balanced")
    tuned = f", the best of {len(trials)} tried" if trials else ""
    solved = SOLVERS.get(chosen["solver"]) or (
        f"Solved exactly, with {counted(chosen['support_vectors'], 'support vector')}."
    )
    if (violation := chosen.get("kkt_violation", 0)) >= TOLERANCE:
        solved = f"The solver stopped short, at a KKT violation of {violation:.2g}. Lower C."
    return f"The {chosen['kernel']} kernel with {listed(settings)}{tuned}. {solved}"
