"""The `svm` step: a support vector machine on the features."""

import polars as pl
import safetensors.numpy

from lodeflow.config.features import FEATURES
from lodeflow.config.models import SvmStep
from lodeflow.learning.evaluation import Flags, Split
from lodeflow.learning.preparation import Floats, Preparation
from lodeflow.steps.entities import named_columns
from lodeflow.steps.job import Job
from lodeflow.steps.training import WEIGHTS, Fitted, train
from lodeflow.store.result import Result
from lodeflow.store.version import Version
from lodeflow.svm import model


def run(job: Job[SvmStep]) -> Result:
    step = job.step

    def fit(table: pl.DataFrame, truth: Flags, split: Split) -> Fitted:
        columns = named_columns(table, step.features or list(FEATURES))
        preparation = Preparation.fit(table.filter(split.train), columns)
        points = preparation.transform(table)
        cost, gamma = (None if value == "auto" else value for value in (step.C, step.gamma))
        svm = model.fit(points[split.train], truth[split.train], cost, gamma, step.seed)
        is_sampled = split.train.sum() > model.MOST_ROWS_TO_FIT
        return Fitted(
            weights=safetensors.numpy.save(svm._asdict()),
            scores=svm.probabilities(points),
            details={
                "preparation": preparation.model_dump(),
                "C": svm.cost.item(),
                "gamma": svm.gamma.item(),
            },
            notes=[f"It was fitted on a sample of {model.MOST_ROWS_TO_FIT:,} rows."]
            * bool(is_sampled),
        )

    return train(job, fit)


def predict(trained: Version, features: Version, rows: pl.DataFrame) -> Floats:
    """The probability for each of `rows`, which are some of those in `features`."""
    preparation = Preparation(**trained.manifest.details["preparation"])
    svm = model.RbfModel(**safetensors.numpy.load(trained.read_bytes(WEIGHTS)))
    return svm.probabilities(preparation.transform(rows))
