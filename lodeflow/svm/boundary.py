"""A picture of an SVM's boundary and margins.

A slice through the whole model would show margins that its rows do not obey. So the picture is
of an SVM with the same settings, fitted on two axes alone.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Floats
from lodeflow.learning import splitting
from lodeflow.learning.arrays import Prepared, Truth
from lodeflow.learning.preparation import Number, Preparation
from lodeflow.svm.model import Recipe, fit_exactly

MOST_ROWS = 600
NODES = 60
LEAST_VALUES = 10  # of a column that makes a good axis
HIGHEST_COST = 1e4  # two axes seldom allow a hard margin
RIM = 0.05


class Axis(NamedTuple):
    name: str
    places: Floats
    to_values: Callable[[Floats], Floats] = np.asarray


def draw(
    points: Prepared,
    truth: Truth,
    classes: list[str],
    recipe: Recipe,
    preparation: Preparation,
    influential: list[str],
) -> dict[str, pl.DataFrame]:
    if points.shape[1] < 2:
        return {}
    rows, weights = splitting.sample(truth, MOST_ROWS)
    rows, weights = rows[:MOST_ROWS], weights[:MOST_ROWS]
    across, up = _axes(points[rows].astype(float), preparation, influential)
    flat = np.column_stack([across.places, up.places]).astype(np.float32)
    recipe = recipe._replace(C=min(recipe.C, HIGHEST_COST))
    model, fit = fit_exactly(flat, truth[rows], weights, recipe, len(classes))
    nodes = np.column_stack([a.ravel() for a in np.meshgrid(_ticks(across), _ticks(up))])
    scores, names = model.scores(nodes.astype(np.float32)), pl.Series(classes)

    def placed(places: Floats) -> pl.DataFrame:
        x, y = places.T.astype(float)
        return pl.DataFrame(
            {"x": x, "y": y, "x_value": across.to_values(x), "y_value": up.to_values(y)}
        )

    grid = placed(nodes).with_columns(
        x_name=pl.lit(across.name),
        y_name=pl.lit(up.name),
        decision=scores if len(classes) == 2 else pl.lit(None, pl.Float64),
        prediction=names[model.outputs(scores).argmax(axis=1)],
    )
    drawn = placed(flat.astype(float)).with_columns(
        names[truth[rows]].alias("class"),
        is_support_vector=np.isin(np.arange(len(rows)), fit.support),
    )
    return {"model_boundary": grid, "model_boundary_points": drawn}


def _axes(points: Floats, preparation: Preparation, influential: list[str]) -> list[Axis]:
    """The two most influential columns of numbers, or else the first principal components."""
    blocks = preparation.blocks
    numbers = {f.name: f for f in preparation.features if isinstance(f, Number)}
    axes = [
        Axis(name, places, numbers[name].decode)
        for name in influential
        if name in numbers
        and len(np.unique(places := points[:, blocks[name].start])) >= LEAST_VALUES
    ]
    if len(axes) >= 2:
        return axes[:2]
    left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return [Axis(f"principal component {n + 1}", left[:, n] * sizes[n]) for n in range(2)]


def _ticks(axis: Axis) -> Floats:
    rim = RIM * np.ptp(axis.places) or 1
    return np.linspace(axis.places.min() - rim, axis.places.max() + rim, NODES)
