"""The `cnn` step: a 1-D convolutional net on weekly purchase histories."""

import numpy as np
import polars as pl

from lodeflow.config.models import CnnStep
from lodeflow.errors import ConfigError
from lodeflow.learning.evaluation import Flags, Split
from lodeflow.learning.preparation import Floats, signed_log
from lodeflow.nn import history_net
from lodeflow.steps.job import Job
from lodeflow.steps.training import WEIGHTS, Fitted, train
from lodeflow.store.result import Result
from lodeflow.store.version import Version

CHANNELS = ("baskets", "items", "spend")


def run(job: Job[CnnStep]) -> Result:
    weeks = job.input.manifest.details["weeks"]

    def fit(table: pl.DataFrame, truth: Flags, split: Split) -> Fitted:
        histories = _histories(job.input, table, weeks)
        training, validation = ((histories[rows], truth[rows]) for rows in split[:2])
        weights = history_net.train(training, validation, job.step.epochs, job.step.seed)
        return Fitted(weights, history_net.probabilities(weights, histories), {"weeks": weeks})

    return train(job, fit)


def predict(trained: Version, features: Version, rows: pl.DataFrame) -> Floats:
    """The probability for each of `rows`, which are some of those in `features`."""
    weeks = trained.manifest.details["weeks"]
    if features.manifest.details["weeks"] < weeks:
        raise ConfigError(
            f'The model reads {weeks} weeks, so "{features.manifest.name}" needs `weeks: {weeks}`.'
        )
    return history_net.probabilities(trained.read_bytes(WEIGHTS), _histories(features, rows, weeks))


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
