"""The clustering methods as scikit-learn estimators.

Those that scikit-learn has too derive from its classes, and so take the same parameters. What our
kernels do not cover, such as sparse k-means, other metrics or connectivity, falls to the parent.
"""

# ruff: noqa: N803, N806
import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import issparse
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions, validate_parameter_constraints
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from lodeflow.arrays import Floats, Ints, for_kernels, refuse_unusable
from lodeflow.cluster import NOISE, dbscan, divisive, leader
from lodeflow.cluster.hierarchy import linkage
from lodeflow.cluster.kmeans import Lloyd, nearest_centre
from lodeflow.cluster.merges import cut
from lodeflow.errors import ConfigError, InputError

__all__ = [
    "DBSCAN",
    "AgglomerativeClustering",
    "DivisiveClustering",
    "GaussianMixture",
    "KMeans",
    "LeaderClustering",
    "linkage",
]

EUCLIDEAN = ("euclidean", "l2")
FLOATS = (np.float64, np.float32)


def _check_parameters(estimator: Any) -> None:
    """As `_validate_params` does, less its slow look at the signature."""
    constraints, name = estimator._parameter_constraints, type(estimator).__name__
    validate_parameter_constraints(constraints, vars(estimator), name)


def _table(estimator: Any, X: Any, *, reset: bool = True, dtype: Any = np.float64) -> Floats:
    """`X` as a dense table, with its values not yet checked."""
    if not reset:
        check_is_fitted(estimator)
    # scikit-learn's look at a plain array takes as long as clustering a small one.
    if reset and type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype == np.float64:
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
    else:
        X = validate_data(estimator, X, reset=reset, dtype=dtype, ensure_all_finite=False)
    return for_kernels(X, X.dtype)


def _points(estimator: Any, X: Any, *, reset: bool = True) -> Floats:
    refuse_unusable(points := _table(estimator, X, reset=reset))
    return points


def _weights(sample_weight: Any, points: Floats, **checks: bool) -> Floats | None:
    if sample_weight is None:
        return None
    return for_kernels(_check_sample_weight(sample_weight, points, dtype=np.float64, **checks))


def _need_rows(rows: int, n_clusters: int) -> None:
    if rows < n_clusters:
        raise InputError(f"n_samples={rows} should be >= n_clusters={n_clusters}.")


class KMeans(cluster.KMeans):  # type: ignore[misc]
    """Lloyd's k-means, with scikit-learn's parameters and attributes."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        if issparse(X):
            super().fit(X, y, sample_weight)
            return self
        _check_parameters(self)
        points = _table(self, X, dtype=FLOATS)
        _need_rows(len(points), self.n_clusters)
        lloyd = Lloyd(points, _weights(sample_weight, points, ensure_non_negative=True))
        best = lloyd.best(self._starts(lloyd), self.max_iter, self.tol)
        self.labels_, centres, self.inertia_, self.n_iter_ = best
        self.cluster_centers_ = centres.astype(points.dtype)
        self._n_features_out, self._n_threads = self.n_clusters, 1
        if (found := np.count_nonzero(np.bincount(best.labels))) < self.n_clusters:
            message = f"Only {found} of {self.n_clusters} clusters have points: X has duplicates."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Any:
        if issparse(X):
            return super().predict(X)
        return nearest_centre(_table(self, X, reset=False), self.cluster_centers_).labels

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """The sum of squared errors, negated."""
        if issparse(X):
            return super().score(X, y, sample_weight)
        points = _table(self, X, reset=False)
        return -nearest_centre(points, self.cluster_centers_, _weights(sample_weight, points)).sse

    def _transform(self, X: Any) -> Any:
        if issparse(X):
            return super()._transform(X)
        # The parent expands the square, which loses all digits far from the origin.
        points = check_array(X, dtype=FLOATS)
        return cdist(points, self.cluster_centers_).astype(points.dtype)

    def _starts(self, lloyd: Lloyd) -> list[Floats]:
        points, weights, k = lloyd.data.points, lloyd.data.weights, self.n_clusters
        if isinstance(self.init, str) or callable(self.init):
            random = check_random_state(self.random_state)
            usual = 1 if self.init == "k-means++" else 10
            restarts = range(usual if self.n_init == "auto" else self.n_init)
            if self.init == "k-means++":
                return [lloyd.seeds(k, random) for _ in restarts]
            if self.init == "random":
                odds = weights / weights.sum()
                return [points[random.choice(len(points), k, False, odds)] for _ in restarts]
            starts = [for_kernels(self.init(points, k, random_state=random)) for _ in restarts]
        else:
            starts = [for_kernels(self.init)]
        for start in starts:
            if start.shape != (k, points.shape[1]) or not np.isfinite(start).all():
                raise ConfigError(f"init must be {k} finite centres of {points.shape[1]} columns.")
        return starts


class AgglomerativeClustering(cluster.AgglomerativeClustering):  # type: ignore[misc]
    """Hierarchical clustering, with scikit-learn's parameters and attributes.

    It also keeps SciPy's `linkage_matrix_`, and takes a precomputed matrix for Ward's linkage.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.connectivity is not None or self.metric not in (*EUCLIDEAN, "precomputed"):
            super().fit(X, y)
            return self
        _check_parameters(self)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ConfigError(
                "Give one of n_clusters and distance_threshold, and None for the other."
            )
        points = _points(self, X)
        _need_rows(len(points), self.n_clusters or 1)
        metric = "euclidean" if self.metric in EUCLIDEAN else self.metric
        matrix = self.linkage_matrix_ = linkage(points, self.linkage, metric)
        self.children_, self.distances_ = matrix[:, :2].astype(np.intp), matrix[:, 2]
        self.n_leaves_, self.n_connected_components_ = len(points), 1
        self.n_clusters_ = self.n_clusters or 1 + int(
            np.count_nonzero(self.distances_ >= self.distance_threshold)
        )
        self.labels_ = cut(matrix, count=self.n_clusters_)
        return self


class DBSCAN(cluster.DBSCAN):  # type: ignore[misc]
    """DBSCAN, with scikit-learn's parameters and attributes, and `predict`.

    `eps="auto"` takes the knee of the curve `k_distances_`. The radius in use is `eps_`.
    """

    _parameter_constraints: ClassVar = cluster.DBSCAN._parameter_constraints | {
        "eps": [*cluster.DBSCAN._parameter_constraints["eps"], StrOptions({"auto"})]
    }

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        _check_parameters(self)
        self.eps_ = self.eps
        if issparse(X) or self.metric not in EUCLIDEAN or self.metric_params:
            if self.eps == "auto":
                raise ConfigError('eps="auto" needs dense points and the metric euclidean.')
            super().fit(X, y, sample_weight)
            return self
        points = _points(self, X)
        if self.eps == "auto":
            self.k_distances_ = dbscan.k_distances(points, self.min_samples)
            self.eps_ = dbscan.knee(self.k_distances_)
        weights = _weights(sample_weight, points)
        self.labels_, is_core = dbscan.dbscan(points, self.eps_, self.min_samples, weights)
        self.core_sample_indices_ = np.flatnonzero(is_core)
        self.components_ = points.take(self.core_sample_indices_, axis=0)
        return self

    def predict(self, X: Any) -> Ints:
        """The cluster of the nearest core point within `eps_`, or -1."""
        check_is_fitted(self)
        labels = self.labels_[self.core_sample_indices_]
        if self.metric in EUCLIDEAN and not (issparse(X) or issparse(self.components_)):
            points = _points(self, X, reset=False)
            return dbscan.nearest_label(points, self.components_, labels, self.eps_)
        if self.metric == "precomputed":
            raise ConfigError("predict needs points, and this DBSCAN was fitted on distances.")
        X = validate_data(self, X, reset=False, accept_sparse="csr")
        if not len(labels):
            return np.full(X.shape[0], NOISE)
        search = NearestNeighbors(
            metric=self.metric, metric_params=self.metric_params, p=self.p or 2
        )
        distances, nearest = search.fit(self.components_).kneighbors(X, 1)
        return np.where(distances[:, 0] <= self.eps_, labels[nearest[:, 0]], NOISE)


class DivisiveClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Splits the cluster of the greatest squared error in two, until there are `n_clusters`.

    Each split is the best of `n_init` runs of 2-means. Sets `labels_`, `inertia_` and `splits_`.
    """

    _parameter_constraints: ClassVar = {
        "n_clusters": [Interval(Integral, 1, None, closed="left")],
        "n_init": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(self, n_clusters: int = 8, *, n_init: int = 3, random_state: Any = None) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        _check_parameters(self)
        points = _points(self, X)
        _need_rows(len(points), self.n_clusters)
        seed = check_random_state(self.random_state).randint(2**31)
        self.splits_ = divisive.divide(points, self.n_clusters, self.n_init, seed)
        self.labels_ = self.splits_.assign(points)
        clusters = (points[self.labels_ == label] for label in range(self.n_clusters))
        self.inertia_ = sum(map(divisive.scatter, clusters))
        return self

    def predict(self, X: Any) -> Ints:
        points = _points(self, X, reset=False)
        return self.splits_.assign(points)


class LeaderClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """One pass: a row follows the first leader within `distance_threshold`, or becomes one.

    Sets `labels_`, and `cluster_centers_`, which are the leaders.
    """

    _parameter_constraints: ClassVar = {
        "distance_threshold": [Interval(Real, 0, 1e150, closed="left")]
    }

    def __init__(self, distance_threshold: float = 1.5) -> None:
        self.distance_threshold = distance_threshold

    def fit(self, X: Any, y: Any = None) -> Self:
        _check_parameters(self)
        following = leader.lead(_points(self, X), float(self.distance_threshold))
        self.labels_, self.cluster_centers_ = following
        return self

    def predict(self, X: Any) -> Ints:
        """A row that is near no leader follows the nearest."""
        points = _points(self, X, reset=False)
        leaders = for_kernels(self.cluster_centers_)
        return leader.follow(points, leaders, float(self.distance_threshold))
