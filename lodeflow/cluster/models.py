"""Fitted clusterings that assign new points. They are nothing but arrays, and need no pickle."""

from typing import NamedTuple

import numpy as np

from lodeflow import threads
from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import leader
from lodeflow.cluster.dbscan import nearest_label
from lodeflow.cluster.divisive import Splits
from lodeflow.cluster.kmeans import nearest_centre
from lodeflow.learning.odds import softmax
from lodeflow.sharing import share

ROWS_AT_ONCE = 4_096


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
        heights = [np.log(np.r_[w, np.diag(own)]).sum() for w, _, own in zip(*self, strict=True)]

        def of(first: int) -> Floats:
            some = points[first : first + ROWS_AT_ONCE]
            scores = ((some - mean) @ own for _, mean, own in zip(*self, strict=True))
            squares = np.column_stack([np.einsum("ij,ij->i", own, own) for own in scores])
            return softmax(heights - squares / 2)

        with threads.one_blas_thread():
            return np.concatenate(share(of, range(0, max(len(points), 1), ROWS_AT_ONCE)))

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
