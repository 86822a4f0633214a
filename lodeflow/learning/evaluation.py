"""Splitting labelled rows, and measuring a model on them."""

from typing import NamedTuple
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn import metrics

from lodeflow.errors import TooLittleDataError
from lodeflow.learning.preparation import Floats

Flags = NDArray[np.bool_]
VALIDATION_ONE_IN = 5
LEAST_OF_EACH_CLASS = {"train": 5, "validation": 1, "test": 1}


class Split(NamedTuple):
    """Which rows serve which end."""

    train: Flags
    validation: Flags
    test: Flags


def split_by_time(table: pl.DataFrame, target: str) -> Split:
    """The last cut-off tests. Before it, a stable fifth of the entities validates."""
    if table["as_of"].n_unique() < 2:
        raise TooLittleDataError(
            "The data is too short for one period to train on and a later one to test on. "
            "Load more history, or shorten the churn period."
        )
    test = (table["as_of"] == table["as_of"].max()).to_numpy()
    held_out = np.array([crc32(name.encode()) % VALIDATION_ONE_IN == 0 for name in table["entity"]])
    split = Split(~test & ~held_out, ~test & held_out, test)
    for name, rows in split._asdict().items():
        positives = int(table[target].filter(rows).sum())
        if min(positives, rows.sum() - positives) < LEAST_OF_EACH_CLASS[name]:
            raise TooLittleDataError(
                f"{positives:,} of the {rows.sum():,} {name} rows have {target}, so one class is "
                "too rare to learn from. Load more data, or change the churn period."
            )
    return split


def best_threshold(truth: Flags, scores: Floats) -> float:
    """The score from which to predict the positive class, for the best F1."""
    precision, recall, thresholds = metrics.precision_recall_curve(truth, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return float(thresholds[np.argmax(f1[:-1])])


def measure(truth: Flags, scores: Floats, threshold: float) -> dict[str, float]:
    predicted = scores >= threshold
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        truth, predicted, average="binary", zero_division=0
    )
    return {
        "roc_auc": float(metrics.roc_auc_score(truth, scores)),
        "average_precision": float(metrics.average_precision_score(truth, scores)),
        "accuracy": float(np.mean(truth == predicted)),
        "precision": float(precision),
        "recall": float(recall),
        "f1": float(f1),
    }
