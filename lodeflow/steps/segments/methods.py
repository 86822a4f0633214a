"""Each method, from prepared points to labels and a model, with its `auto` settings worked out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lodeflow import importing, progress, threads
from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import dbscan, divisive, hierarchy, leader
from lodeflow.cluster.distances import WIDE
from lodeflow.cluster.duplicates import distinct_rows
from lodeflow.cluster.kmeans import kmeans, nearest_centre, sample_rows
from lodeflow.cluster.merges import cut
from lodeflow.cluster.models import Anchors, Centres, Leaders, Mixture, Model
from lodeflow.cluster.quality import SILHOUETTE_ROWS, silhouettes, squared_error
from lodeflow.config.segments import SegmentSettings
from lodeflow.sharing import share

ROWS_TO_CHOOSE_K = 50_000
ROWS_IN_A_MIXTURE = 20_000
MOST_CELLS = 500_000  # of a sample that is clustered over and over
MOST_FULL_COLUMNS = 24  # beyond which the rows are too few for each component's covariances
MOST_LEAVES = 20_000  # of a tree whose cost is quadratic
MOST_COLUMNS_TO_SEARCH = 10  # beyond which a k-d tree prunes little
SUMMARY_CENTRES = hierarchy.SMALL_MATRIX
LEAST_VARIANCE = 1e-3  # or a component would collapse onto the many customers with one basket
COMMON_SHARE, LEAST_STEPS = 0.01, 4  # what makes a column a count
CURVE_STEPS = 200

Curves = list[tuple[str, float, float]]


@dataclass(frozen=True)
class Clustering:
    labels: Ints
    model: Model
    chosen: dict[str, Any]  # the settings that would make the same choices
    curves: Curves = field(default_factory=list)
    columns: dict[str, Any] = field(default_factory=dict)  # more to say about each row
    tree: Floats | None = None
    probabilities: Floats | None = None  # of each row and label
    summary_rows: int | None = None  # how many stood in for all the rows, if some did


def cluster(points: Floats, step: SegmentSettings, counts: Sequence[int]) -> Clustering:
    """`counts` are the numbers of clusters to choose from."""
    return METHODS[step.method](points, step, counts)


def affordable_rows(points: Floats, most: int, seed: int) -> Ints:
    """A sample of up to `most` rows, or as few as a tenth of that if they are wide."""
    return sample_rows(len(points), max(min(MOST_CELLS // points.shape[1], most), most // 10), seed)


def _kmeans(points: Floats, step: SegmentSettings, counts: Sequence[int]) -> Clustering:
    sample = points[affordable_rows(points, ROWS_TO_CHOOSE_K, step.seed)]
    k, curves = _choose(
        sample, step, counts, lambda k: kmeans(sample, k, step.n_init, step.seed).labels
    )
    model = Centres(kmeans(points, k, step.n_init, step.seed).centres)
    return Clustering(model.assign(points), model, {"k": k}, curves)


def _divisive(points: Floats, step: SegmentSettings, counts: Sequence[int]) -> Clustering:
    splits = divisive.divide(points, max(counts), step.n_init, step.seed)
    k, curves = _choose(points, step, counts, lambda k: splits.first(k - 1).assign(points))
    return Clustering(splits.first(k - 1).assign(points), splits.first(k - 1), {"k": k}, curves)


def _hierarchical(points: Floats, step: SegmentSettings, counts: Sequence[int]) -> Clustering:
    leaves, leaf_of_row, weights = points, np.arange(len(points)), None
    is_spatial = step.linkage in hierarchy.SPATIAL and points.shape[1] <= MOST_COLUMNS_TO_SEARCH
    anchors = distinct_rows(points).rows
    most = SUMMARY_CENTRES if points.shape[1] >= WIDE else MOST_LEAVES
    if not is_spatial and len(anchors) > most:
        progress.report("summarising")
        centres = points[anchors[sample_rows(len(anchors), SUMMARY_CENTRES, step.seed)]]
        used, leaf_of_row, weights = np.unique(
            nearest_centre(points, centres).labels, return_inverse=True, return_counts=True
        )
        leaves, anchors = centres[used], np.arange(len(used))
    tree = hierarchy.from_points(leaves, step.linkage, weights)
    k, curves = None, Curves()
    if not step.distance_threshold:
        k, curves = _choose(points, step, counts, lambda k: cut(tree, count=k)[leaf_of_row])
    labels = cut(tree, count=k, height=step.distance_threshold)
    return Clustering(
        labels[leaf_of_row],
        Anchors(leaves[anchors], labels[anchors], np.array([np.inf])),
        {"k": int(labels.max()) + 1, "distance_threshold": None},
        curves,
        columns={"leaf": leaf_of_row},
        tree=tree,
        summary_rows=None if weights is None else len(leaves),
    )


def _dbscan(points: Floats, step: SegmentSettings, _: Sequence[int]) -> Clustering:
    eps, curves = step.eps, []
    if eps == "auto":
        curve = dbscan.k_distances(points, step.min_samples)
        shares = np.linspace(0, 1, CURVE_STEPS + 1)
        curves = [
            ("k_distance", *xy) for xy in zip(shares, np.quantile(curve, shares), strict=True)
        ]
        eps = max(dbscan.knee(curve), 1.01 * max(map(_step_of_a_count, points.T)))
    labels, is_core = dbscan.dbscan(points, eps, step.min_samples)
    cores = np.flatnonzero(is_core)[distinct_rows(points[is_core]).rows]
    model = Anchors(points[cores], labels[cores], np.array([eps], float))
    # A border point between two clusters joins the nearer, as it would if it were new.
    if (is_border := ~is_core & (labels >= 0)).any() and labels.max() > 0:
        labels[is_border] = dbscan.nearest_label(points[is_border], model.anchors, model.labels)
    roles = np.array(["noise", "border", "core"])[is_border + 2 * is_core]
    return Clustering(labels, model, {"eps": eps}, curves, {"role": roles})


def _step_of_a_count(column: Floats) -> float:
    """The widest step between common values. Any less, and each count would be its own cluster."""
    values, counts = np.unique(column, return_counts=True)
    is_common = counts >= max(COMMON_SHARE * len(column), 2)
    steps = np.diff(values)[is_common[1:] & is_common[:-1]]
    return float(steps.max()) if len(steps) >= LEAST_STEPS else 0.0


def _leader(points: Floats, step: SegmentSettings, _: Sequence[int]) -> Clustering:
    # By default, the root mean square distance between two rows.
    threshold = step.distance_threshold or float(np.sqrt(2 * points.var(axis=0).sum()))
    # Sorted ids often follow time or size, which would line the leaders up.
    order = np.random.default_rng(step.seed).permutation(len(points))
    following = leader.lead(points[order], threshold)
    model = Leaders(following.leaders, np.array([threshold]))
    labels = following.labels[np.argsort(order)]
    return Clustering(labels, model, {"distance_threshold": threshold})


def _gmm(points: Floats, step: SegmentSettings, counts: Sequence[int]) -> Clustering:
    with importing.alone:
        from sklearn.mixture import GaussianMixture

    sample = points[affordable_rows(points, ROWS_IN_A_MIXTURE, step.seed)]
    is_full = points.shape[1] <= MOST_FULL_COLUMNS
    settings = {
        "reg_covar": LEAST_VARIANCE,
        "max_iter": 300,
        "n_init": 2,
        "random_state": step.seed,
    }

    def fit(k: int) -> tuple[float, Any]:
        progress.report("clustering")
        with threads.one_blas_thread():
            mixture = GaussianMixture(k, covariance_type="full" if is_full else "diag", **settings)
            return mixture.fit(sample).bic(sample), mixture

    bics, mixtures = zip(*share(fit, counts[::-1])[::-1], strict=True)  # the slowest first
    best = mixtures[int(np.argmin(bics))]
    whiteners = best.precisions_cholesky_
    whiteners = whiteners if is_full else np.array([np.diag(own) for own in whiteners])
    model = Mixture(best.weights_, best.means_, whiteners)
    probabilities = model.probabilities(points)
    return Clustering(
        probabilities.argmax(axis=1),
        model,
        {"k": best.n_components},
        [("bic", k, bic) for k, bic in zip(counts, bics, strict=True)],
        {"probability": probabilities.max(axis=1)},
        probabilities=probabilities,
        summary_rows=len(sample) if len(sample) < len(points) else None,
    )


def _choose(
    points: Floats, step: SegmentSettings, counts: Sequence[int], label: Callable[[int], Ints]
) -> tuple[int, Curves]:
    """The count of the best silhouette, and the curves that show the others."""
    if len(counts) == 1:
        return counts[0], []
    # An elbow shows only on a curve that starts at one cluster.
    tried = sorted({*range(1, min(counts[0], 4)), *counts})
    rows, curves, samples = sample_rows(len(points), SILHOUETTE_ROWS, step.seed), Curves(), []
    for k in progress.track("clustering", tried):
        curves.append(("sse", k, squared_error(points, labels := label(k))))
        samples.append(labels[rows])
    scores = dict(zip(tried, silhouettes(points[rows], samples), strict=True))
    curves += [("silhouette", k, score) for k, score in scores.items() if score is not None]
    return max(counts, key=lambda k: scores[k] or 0.0), sorted(curves)


METHODS = {
    "kmeans": _kmeans,
    "hierarchical": _hierarchical,
    "dbscan": _dbscan,
    "divisive": _divisive,
    "leader": _leader,
    "gmm": _gmm,
}
