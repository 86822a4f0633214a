"""Fitted clusterings that assign new points. They are nothing but arrays, and need no pickle."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import leader
from lodeflow.cluster.dbscan import nearest_label
from lodeflow.cluster.divisive import Splits
from lodeflow.cluster.kmeans import nearest_centre
from lodeflow.learning.odds import softmax


class Centres(NamedTuple):
    centres: Floats

    def assign(self, points: Floats) -> Ints:
        return nearest_centre(points, self.centres).labels


class Anchors(NamedTuple):
    """A point takes the label of the nearest anchor, if that is within reach."""

    anchors: Floats
    labels: Ints
    reach: Floats

    def assign(self, points: Floats) -> Ints:
        return nearest_label(points, self.anchors, self.labels, self.reach.item())


class Leaders(NamedTuple):
    leaders: Floats
    threshold: Floats

    def assign(self, points: Floats) -> Ints:
        return leader.follow(points, self.leaders, self.threshold.item())


class Mixture(NamedTuple):
    weights: Floats
    means: Floats
    whiteners: Floats  # the Cholesky factors of the precision matrices

    def probabilities(self, points: Floats) -> Floats:
        logs = [
            np.log(np.r_[weight, np.diag(whitener)]).sum()
            - np.square((points - mean) @ whitener).sum(axis=1) / 2
            for weight, mean, whitener in zip(*self, strict=True)
        ]
        return softmax(np.column_stack(logs))

    def assign(self, points: Floats) -> Ints:
        return np.asarray(self.probabilities(points).argmax(axis=1))


Model = Centres | Anchors | Splits | Leaders | Mixture
MODELS: dict[str, type[Model]] = {
    "kmeans": Centres,
    "hierarchical": Anchors,
    "dbscan": Anchors,
    "divisive": Splits,
    "leader": Leaders,
    "gmm": Mixture,
}
