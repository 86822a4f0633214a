"""The `cnn` step: a 1-D convolutional net on weekly purchase histories."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from lodeflow.config.nets import CnnStep
from lodeflow.learning.arrays import Floats
from lodeflow.learning.preparation import signed_log
from lodeflow.nn import history_net
from lodeflow.steps.job import Job
from lodeflow.steps.training import Examples, Fitted, Lesson, Predictor, Stored, train
from lodeflow.store.result import Result
from lodeflow.store.version import Version

CHANNELS = ("baskets", "items", "spend")
WEIGHTS = "weights.safetensors"


def run(job: Job[CnnStep]) -> Result:
    weeks = job.input.manifest.details["weeks"]

    def fit(lesson: Lesson) -> Fitted:
        training, validation = (
            (_histories(job.input, side.rows, weeks), side.truth == 1)
            for side in (lesson.train, lesson.validation)
        )
        weights = history_net.train(training, validation, job.step.epochs, job.step.seed)
        return Fitted({WEIGHTS: weights}, {"weeks": weeks})

    return train(job, fit)


def load(model: Stored, inputs: Mapping[str, Version]) -> Predictor:
    def predict(examples: Examples) -> Floats:
        histories = _histories(inputs["input"], examples.rows, model.details["weeks"])
        chances = history_net.probabilities(model.read(WEIGHTS), histories)
        return np.column_stack([1 - chances, chances])

    return predict


def _histories(features: Version, rows: pl.DataFrame, weeks: int) -> history_net.Histories:
    places = rows.select("entity", "as_of").with_row_index("row")
    cells = (
        features.frame("weeks")
        .filter(pl.col("weeks_ago") < weeks)
        .join(places, on=["entity", "as_of"])
    )
    values = cells.select(pl.col(CHANNELS).cast(pl.Float64).fill_null(0)).to_numpy()
    histories = np.zeros((len(rows), len(CHANNELS), weeks), np.float32)
    histories[cells["row"].to_numpy(), :, weeks - 1 - cells["weeks_ago"].to_numpy()] = signed_log(
        values
    )
    return histories
