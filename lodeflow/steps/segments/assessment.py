"""Whether segments are real: measures, beside what chance would give, and the verdict in words."""

from collections.abc import Iterator

import numpy as np

from lodeflow import progress
from lodeflow.arrays import Floats
from lodeflow.cluster import quality
from lodeflow.cluster.dbscan import dbscan
from lodeflow.cluster.duplicates import distinct_rows
from lodeflow.cluster.kmeans import sample_rows
from lodeflow.config.segments import SegmentSettings
from lodeflow.steps.segments.methods import Clustering, affordable_rows, cluster
from lodeflow.wording import percent

RESAMPLES = 5
MANY_CELLS = 2_000_000  # of which two resamples tell as much
RESAMPLED_SHARE = 0.8
MOST_ROWS_RESAMPLED = 10_000
CLEAR_LEAD = 0.05  # of a silhouette over chance's
STABLE, UNSTABLE = 0.8, 0.6
SIZEABLE_SHARE, DOMINANT_SHARE = 0.05, 0.9
RIVAL_COUNTS = range(2, 9)


def measure(points: Floats, found: Clustering, step: SegmentSettings) -> dict[str, float]:
    """A measure that needs two segments is left out where there are fewer."""
    labels = found.labels
    rows = sample_rows(len(points), quality.SILHOUETTE_ROWS, step.seed)
    (silhouette,) = quality.silhouettes(points[rows], [labels[rows]])
    count = int(np.count_nonzero(np.bincount(labels[labels >= 0])))
    chance = None if silhouette is None else quality.chance_silhouettes(points, [count], step.seed)
    measures = {
        "silhouette": silhouette,
        "chance_silhouette": None if chance is None else chance[0],
        "davies_bouldin": quality.davies_bouldin(points, labels),
        "stability": _stability(points, found, step) if len(points) > 2 else None,
        "sse": quality.squared_error(points, labels),
        "noise_share": np.mean(labels < 0),
        "largest_share": np.bincount(labels[labels >= 0]).max(initial=0) / len(labels),
    }
    return {name: float(value) for name, value in measures.items() if value is not None}


def _stability(points: Floats, found: Clustering, step: SegmentSettings) -> float:
    """The mean adjusted Rand index between the segments and those of a part of the rows."""
    size, again = round(RESAMPLED_SHARE * len(points)), step.model_copy(update=found.chosen)
    agreements = []
    is_dear = step.method == "dbscan" and points.size > MANY_CELLS
    for attempt in progress.track("resampling", range(2 if is_dear else RESAMPLES)):
        if step.method == "dbscan":  # a smaller sample would have another density
            rows = sample_rows(len(points), size, step.seed + attempt)
            least = round(RESAMPLED_SHARE * step.min_samples)
            labels = dbscan(points[rows], found.chosen["eps"], least).labels
        else:
            most = min(size, MOST_ROWS_RESAMPLED)
            rows = affordable_rows(points, most, step.seed + attempt)
            k = min(found.chosen.get("k", 1), len(distinct_rows(points[rows]).rows))
            labels = cluster(points[rows], again, [k]).labels
        agreements.append(quality.adjusted_rand_index(found.labels[rows], labels))
    return float(np.mean(agreements))


def doubts(
    points: Floats, found: Clustering, step: SegmentSettings, measures: dict[str, float]
) -> Iterator[str]:
    shares = np.sort(np.bincount(found.labels[found.labels >= 0], minlength=2)) / len(points)
    is_dominated = shares[-1] > DOMINANT_SHARE
    if is_dominated:
        yield f"One segment holds {percent(shares[-1])} of the rows, so the segments say little."
    stability = measures.get("stability", 0)
    lead = measures.get("silhouette", 0) - measures.get("chance_silhouette", 0)
    # Rings and chains have a poor silhouette, however real the gaps between them are.
    follows_gaps = step.method == "dbscan" or step.linkage == "single"
    has_gaps = follows_gaps and stability >= STABLE and shares[-2] >= SIZEABLE_SHARE
    if has_gaps or (lead >= CLEAR_LEAD and not is_dominated):
        if stability < UNSTABLE:
            yield "The segments are unstable: a part of the rows gives quite different ones."
    elif count := _natural_count(points, step.seed):
        yield f"These segments are not the data's own clusters: k-means finds {count} that are."
    else:
        yield (
            "The data has no real clusters: one cloud of random points divides about as well. "
            "The segments are slices of a continuum."
        )


def _natural_count(points: Floats, seed: int) -> int | None:
    """The number of k-means clusters that beats chance most clearly, if any does."""
    leads = quality.kmeans_silhouettes(points, RIVAL_COUNTS, seed)
    leads -= quality.chance_silhouettes(points, RIVAL_COUNTS, seed)
    # The best of several tries needs a wider margin than a single one.
    return RIVAL_COUNTS[leads.argmax()] if leads.max() >= 2 * CLEAR_LEAD else None
