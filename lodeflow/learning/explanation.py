"""Which columns a model leans on, in general and for one row."""

import warnings
from collections.abc import Mapping

import numpy as np
import polars as pl

from lodeflow import importing, progress
from lodeflow.arrays import Floats
from lodeflow.learning import splitting
from lodeflow.learning.arrays import Predict, Prepared, Truth
from lodeflow.learning.metrics import LEAST_PROBABILITY, METRICS, Answers, Metric

Blocks = Mapping[str, slice]  # where each of a table's columns lies among the prepared ones
SHUFFLES = 3
SHUFFLED_CELLS = 40_000
SHUFFLED_ROWS = (500, 2_000)  # the least and the most
MOST_WEIGHED, SCREENING_ROWS = 60, 64
GIVEAWAY = 0.98  # balanced accuracy, or R², of one column alone
SUSPECT = 0.85
GIVEAWAY_ROWS = 4_000
LEAST_LEAVES = 32


def permutation_importance(
    predict: Predict, points: Prepared, answers: Answers, blocks: Blocks, metric: Metric
) -> pl.DataFrame:
    """How much worse the metric gets when a column is shuffled, the most important first.

    A column's influence is how far that moves the outputs, for better or worse.
    """
    if len(blocks) > MOST_WEIGHED:
        blocks = _most_moving(predict, points[:SCREENING_ROWS], blocks)
    most = int(np.clip(SHUFFLED_CELLS // len(blocks), *SHUFFLED_ROWS))
    rows, weights = splitting.sample(answers.truth, most)
    points, answers = points[rows], answers.take(rows)
    intact, generator = metric.of(answers, weights), np.random.default_rng(0)
    orders = [generator.permutation(len(rows)) for _ in range(SHUFFLES)]
    found = []
    for name, block in progress.track("weighing columns", list(blocks.items())):
        losses, moves = [], []
        for order in orders:
            outputs = _outputs_with(predict, points, answers.outputs, block, points[order, block])
            shuffled = metric.of(answers._replace(outputs=outputs), weights)
            losses.append(metric.sign * (intact - shuffled))
            moves.append(np.abs(outputs - answers.outputs).mean())
        found.append((name, np.mean(losses), np.std(losses), np.mean(moves)))
    table = pl.DataFrame(found, ["feature", "importance", "deviation", "influence"], orient="row")
    return table.sort("importance", descending=True, maintain_order=True)


def _most_moving(predict: Predict, points: Prepared, blocks: Blocks) -> Blocks:
    """A few rows show which columns move the outputs, though not whether for the better."""
    outputs, others = predict(points), np.roll(points, 1, axis=0)
    moves = {
        name: np.abs(_outputs_with(predict, points, outputs, block, others[:, block]) - outputs)
        for name, block in progress.track("screening columns", list(blocks.items()))
    }
    kept = sorted(moves, key=lambda name: -moves[name].mean())[:MOST_WEIGHED]
    return {name: block for name, block in blocks.items() if name in kept}


def giveaways(points: Prepared, truth: Truth, blocks: Blocks) -> list[str]:
    """The columns from which alone a small tree gets nearly every unseen row right."""
    rows, _ = splitting.sample(truth, GIVEAWAY_ROWS)
    points, truth = points[rows], truth[rows]
    return [
        name
        for name, block in blocks.items()
        if _sorts_truth(points[:, block], truth) and _tree_is_right(points[:, block], truth)
    ]


def _sorts_truth(points: Prepared, truth: Truth) -> bool:
    """Whether nearly every row, in this order, lies beside its like. A giveaway does that."""
    truth = truth[np.lexsort(points.T)]
    if truth.dtype.kind == "f":
        return bool(np.mean(np.diff(truth) ** 2) / 2 <= (1 - SUSPECT) * truth.var())
    is_like_next = truth[1:] == truth[:-1]
    has_company = np.append(is_like_next, False) | np.append(False, is_like_next)
    # A class of one row has none.
    sizes, found = np.bincount(truth), np.bincount(truth, has_company)
    return bool(found.any() and np.mean(found[sizes > 1] / sizes[sizes > 1]) >= SUSPECT)


def _tree_is_right(points: Prepared, truth: Truth) -> bool:
    with importing.alone:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    is_quantity = truth.dtype.kind == "f"
    leaves = LEAST_LEAVES * 4 if is_quantity else max(LEAST_LEAVES, 2 * len(np.unique(truth)))
    tree = (DecisionTreeRegressor if is_quantity else DecisionTreeClassifier)(
        max_leaf_nodes=leaves, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # of many classes in few rows
        predicted = tree.fit(points[::2], truth[::2]).predict(points[1::2])
    outputs = predicted if is_quantity else np.eye(truth.max() + 1)[predicted]
    metric = METRICS["r2" if is_quantity else "balanced_accuracy"]
    return bool(np.ptp(truth[1::2]) and metric.of(Answers(truth[1::2], outputs)) >= GIVEAWAY)


def contributions(
    predict: Predict, points: Prepared, answers: Answers, blocks: Blocks, typical: Floats
) -> Floats:
    """For each row and column, how far its prediction would weaken if the column were typical.

    That is in log odds of the predicted class or, for a value, in its own units.
    """
    predicted = answers.predicted
    if answers.outputs.ndim == 1:
        side = np.sign(predicted - predict(typical[None].astype(np.float32)))

    def strength(outputs: Floats) -> Floats:
        if outputs.ndim == 1:
            return np.asarray(side * outputs)
        chances = outputs[np.arange(len(outputs)), predicted]
        return np.log(chances + LEAST_PROBABILITY) - np.log(1 - chances + LEAST_PROBABILITY)

    weakened = [
        strength(_outputs_with(predict, points, answers.outputs, block, typical[block]))
        for block in blocks.values()
    ]
    return strength(answers.outputs)[:, None] - np.column_stack(weakened)


def _outputs_with(
    predict: Predict, points: Prepared, outputs: Floats, block: slice, values: Prepared | Floats
) -> Floats:
    """The outputs with other values in one block. Only the rows that change are predicted anew."""
    values = np.broadcast_to(values.astype(np.float32), points[:, block].shape)
    is_changed = (points[:, block] != values).any(axis=1)
    outputs = outputs.copy()
    if is_changed.any():
        changed = points[is_changed]
        changed[:, block] = values[is_changed]
        outputs[is_changed] = predict(changed)
    return outputs
