"""A model's test answers as small tables to draw."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from lodeflow.arrays import Floats
from lodeflow.learning.metrics import Answers, Ranking
from lodeflow.learning.target import Target

POINTS = 200
MOST_CLASSES = 30
FITTED_ROWS = 1_000


def confusion(answers: Answers, target: Target) -> pl.DataFrame:
    pairs = pl.DataFrame({"actual": answers.truth, "predicted": answers.predicted})
    counts = pairs.group_by(pl.all()).len("count").sort("actual", "predicted")
    names = pl.Series(target.classes)
    return counts.with_columns(actual=names[counts["actual"]], predicted=names[counts["predicted"]])


def curves(answers: Answers, target: Target) -> Iterator[pl.DataFrame]:
    """ROC and gains of the positive class or of the commonest ones; or else value against truth."""
    if target.task == "regression":
        yield _curve("fit", None, answers.truth[:FITTED_ROWS], answers.outputs[:FITTED_ROWS])
        return
    counts = np.bincount(answers.truth)
    commonest = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    for index in [1] if target.task == "binary" else commonest:
        if 0 < counts[index] < len(answers.truth):
            ranking = Ranking(answers.truth == index, answers.outputs[:, index])
            false, true = (np.append(0, found) for found in ranking.found())
            # Evenly along the ROC curve, so that its steep start keeps its detail.
            walked = false / false[-1] + true / true[-1]
            kept = np.unique(np.searchsorted(walked, np.linspace(0, 2, POINTS + 1)))
            false, true, name = false[kept], true[kept], target.classes[index]
            yield _curve("roc", name, false / false[-1], true / true[-1])
            yield _curve("gains", name, (false + true) / len(answers.truth), true / true[-1])


def _curve(curve: str, name: str | None, x: Floats, y: Floats) -> pl.DataFrame:
    labels = pl.lit(curve).alias("curve"), pl.lit(name, pl.String).alias("class")
    return pl.DataFrame({"x": x, "y": y}).select(*labels, "x", "y")
