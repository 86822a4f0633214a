"""How good predictions are.

A metric first digests the answers, and then gives its value under any weights of the rows. So a
bootstrap sorts them once, and not a thousand times.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats
from lodeflow.errors import ConfigError
from lodeflow.learning.arrays import Keys, Truth
from lodeflow.learning.target import Target

Weighed = Callable[[Floats], float]
LEAST_PROBABILITY = 1e-15
ROUNDING = 1e-9


class Answers(NamedTuple):
    truth: Truth
    outputs: Floats  # a probability per row and class or, in regression, a value per row
    threshold: float | None = None  # of the second of two classes
    groups: Keys | None = None  # alike for the rows of one entity, which are no separate evidence

    @property
    def predicted(self) -> Truth:
        return decide(self.outputs, self.threshold)

    def take(self, rows: Truth | slice) -> "Answers":
        groups = None if self.groups is None else self.groups[rows]
        return Answers(self.truth[rows], self.outputs[rows], self.threshold, groups)


def decide(outputs: Floats, threshold: float | None) -> Truth:
    if outputs.ndim == 1:
        return outputs
    if threshold is None:
        return np.asarray(outputs.argmax(axis=1))
    return (outputs[:, 1] >= threshold).astype(np.int64)


class Ranking:
    """Rows of two classes by falling score. Ties share a rank."""

    def __init__(self, is_positive: Truth, scores: Floats) -> None:
        negated, ranks = np.unique(-scores, return_inverse=True)
        self.scores = -negated
        self._cells = 2 * ranks + is_positive

    def _counts(self, weights: Floats | None) -> tuple[Floats, Floats]:
        counts = np.bincount(self._cells, weights, 2 * len(self.scores)).astype(float, copy=False)
        return counts[::2], counts[1::2]

    def found(self, weights: Floats | None = None) -> tuple[Floats, Floats]:
        """The negatives and the positives from the top down to each rank."""
        negatives, positives = self._counts(weights)
        return negatives.cumsum(), positives.cumsum()

    def roc_auc(self, weights: Floats) -> float:
        negatives, positives = self._counts(weights)
        ahead = positives.cumsum()
        area = (negatives * (ahead - positives / 2)).sum()
        return _ratio(area, negatives.sum() * ahead[-1])

    def average_precision(self, weights: Floats) -> float:
        negatives, positives = self.found(weights)
        precision = _shares(positives, positives + negatives)
        return _ratio((np.diff(positives, prepend=0) * precision).sum(), positives[-1])


class Tally:
    """Precision, recall and F1 are the positive class's, or else the mean over the classes."""

    def __init__(self, answers: Answers) -> None:
        self._truth, self._predicted = answers.truth, answers.predicted
        self._is_right = self._truth == self._predicted
        self._classes = answers.outputs.shape[1]

    def _counts(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Of each class: the rows that were found, that have it, and that were given it."""
        return (
            np.bincount(self._truth, weights * self._is_right, self._classes).astype(float),
            np.bincount(self._truth, weights, self._classes).astype(float),
            np.bincount(self._predicted, weights, self._classes).astype(float),
        )

    def _of_classes(self, shares: Floats, occurrences: Floats) -> float:
        return float(shares[1] if self._classes == 2 else shares[occurrences > 0].mean())

    def accuracy(self, weights: Floats) -> float:
        return float(np.average(self._is_right, weights=weights))

    def balanced_accuracy(self, weights: Floats) -> float:
        found, actual, _ = self._counts(weights)
        return float(_shares(found, actual)[actual > 0].mean())

    def precision(self, weights: Floats) -> float:
        found, actual, given = self._counts(weights)
        return self._of_classes(_shares(found, given), actual + given)

    def recall(self, weights: Floats) -> float:
        found, actual, given = self._counts(weights)
        return self._of_classes(_shares(found, actual), actual + given)

    def f1(self, weights: Floats) -> float:
        found, actual, given = self._counts(weights)
        return self._of_classes(_shares(2 * found, actual + given), actual + given)


def _shares(parts: Floats, wholes: Floats) -> Floats:
    return parts / np.where(wholes > 0, wholes, 1)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")


def _mean_of(losses: Floats) -> Weighed:
    return lambda weights: float(np.average(losses, weights=weights))


def _ranking(answers: Answers) -> Ranking:
    return Ranking(answers.truth, answers.outputs[:, 1])


def _log_loss(answers: Answers) -> Weighed:
    chances = answers.outputs[np.arange(len(answers.truth)), answers.truth]
    return _mean_of(-np.log(np.maximum(chances, LEAST_PROBABILITY)))


def _rmse(answers: Answers) -> Weighed:
    squared_error = _mean_of((answers.outputs - answers.truth) ** 2)
    return lambda weights: float(np.sqrt(squared_error(weights)))


def _r2(answers: Answers) -> Weighed:
    squared_error = _mean_of((answers.outputs - answers.truth) ** 2)

    def value(weights: Floats) -> float:
        centred = answers.truth - np.average(answers.truth, weights=weights)
        return 1 - _ratio(squared_error(weights), _mean_of(centred**2)(weights))

    return value


class Metric(NamedTuple):
    label: str
    digest: Callable[[Answers], Weighed]
    tasks: tuple[str, ...]
    sign: int = 1  # -1 where lower is better

    def of(self, answers: Answers, weights: Floats | None = None) -> float:
        return self.digest(answers)(np.ones(len(answers.truth)) if weights is None else weights)

    def text(self, value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")


BINARY, CLASSES, VALUES = ("binary",), ("binary", "multiclass"), ("regression",)
METRICS = {
    "roc_auc": Metric("ROC AUC", lambda a: _ranking(a).roc_auc, BINARY),
    "average_precision": Metric(
        "average precision", lambda a: _ranking(a).average_precision, BINARY
    ),
    "accuracy": Metric("accuracy", lambda a: Tally(a).accuracy, CLASSES),
    "balanced_accuracy": Metric("balanced accuracy", lambda a: Tally(a).balanced_accuracy, CLASSES),
    "precision": Metric("precision", lambda a: Tally(a).precision, CLASSES),
    "recall": Metric("recall", lambda a: Tally(a).recall, CLASSES),
    "f1": Metric("F1", lambda a: Tally(a).f1, CLASSES),
    "log_loss": Metric("log loss", _log_loss, CLASSES, -1),
    "rmse": Metric("RMSE", _rmse, VALUES, -1),
    "mae": Metric("MAE", lambda a: _mean_of(np.abs(a.outputs - a.truth)), VALUES, -1),
    "r2": Metric("R²", _r2, VALUES),
}
DEFAULTS = {"binary": "roc_auc", "multiclass": "f1", "regression": "rmse"}


def choose_metric(named: str, target: Target) -> str:
    name = DEFAULTS[target.task] if named == "auto" else named
    if target.task not in METRICS[name].tasks:
        raise ConfigError(
            f'metric: {name} does not suit "{target.name}", which is a {target.task} target. '
            f"Leave it out, for {DEFAULTS[target.task]}."
        )
    return name


def measure(answers: Answers, task: str) -> dict[str, float]:
    return {name: metric.of(answers) for name, metric in METRICS.items() if task in metric.tasks}


def choose_threshold(truth: Truth, outputs: Floats, metric: str) -> float | None:
    """For the best accuracy or balanced accuracy if that is the metric, and else the best F1.

    The very best threshold on a few rows is mostly luck. So of those within a standard error of
    it, this takes the nearest to the one that theory gives for true probabilities.
    """
    if outputs.ndim == 1 or outputs.shape[1] != 2:
        return None
    ranking = Ranking(truth, outputs[:, 1])
    false, true = ranking.found()
    negatives, positives = false[-1], true[-1]
    rows, evidence, least = len(truth), min(negatives, positives), 0.0
    if metric == "accuracy":
        values, ideal, evidence = (true + negatives - false) / rows, 0.5, rows
    elif metric == "balanced_accuracy":
        values, ideal = (true / positives + 1 - false / negatives) / 2, positives / rows
    else:
        values = 2 * true / (true + false + positives)
        ideal = values.max() / 2
        # Weak scores get their best F1 by flagging everyone, so a row must be above the average.
        least = min(float(outputs[:, 1].mean()) + ROUNDING, 0.5)
    best = values.max()
    error = np.sqrt(best * (1 - best) / evidence)
    is_good = values >= best - error / 2
    # Any threshold above the next score gives the same predictions.
    highs, lows = ranking.scores, np.append(ranking.scores[1:], 0)
    nearest = np.clip(ideal, np.minimum(np.nextafter(lows, 1), highs), highs)[is_good]
    return max(float(nearest[np.abs(nearest - ideal).argmin()]), least)
