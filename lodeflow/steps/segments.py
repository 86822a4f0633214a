"""The `segments` step: groups of similar customers."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster
from threadpoolctl import threadpool_limits

from lodeflow import progress
from lodeflow.cluster.estimators import DBSCAN, KMeans, linkage
from lodeflow.cluster.selection import knee_radius, silhouette
from lodeflow.config.features import FEATURES
from lodeflow.config.segments import SegmentsStep
from lodeflow.errors import InputError
from lodeflow.learning.preparation import Floats, Preparation
from lodeflow.steps.job import Job
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted, percent

Labels = NDArray[np.intp]
NOISE = -1
AUTO_K = range(4, 9)  # silhouette alone would pick a useless 2
MOST_ROWS_IN_A_TREE = 30_000  # their distances take 3.6 GB
SEGMENTS_DESCRIBED = 8


def run(job: Job[SegmentsStep]) -> Result:
    step, table = job.step, job.input.frame()
    preparation = Preparation.fit(table, step.features)
    points = preparation.transform(table)
    labels = _numbered_by_size(_cluster(points, step))
    segments = table.select("entity", segment=pl.Series(labels, dtype=pl.Int32))

    separation = silhouette(points, labels, step.seed)
    headline = f"{counted(int(labels.max()) + 1, 'segment')} of {counted(len(table), 'customer')}"
    if outliers := int((labels == NOISE).sum()):
        headline += f", and {counted(outliers, 'outlier')}"
    if separation is not None:
        headline += f" (silhouette {separation:.2f})"
    profiles = table.select(*preparation.columns, segments["segment"])
    summary = Summary(headline=headline, findings=list(_findings(profiles)))
    details = {"preparation": preparation.model_dump(), "silhouette": separation}
    return Result({"segments": segments}, summary, details)


def _cluster(points: Floats, step: SegmentsStep) -> Labels:
    if step.method == "dbscan":
        eps = knee_radius(points, step.min_samples) if step.eps == "auto" else step.eps
        return np.asarray(DBSCAN(eps=eps, min_samples=step.min_samples).fit_predict(points))

    distinct = len(np.unique(points, axis=0))
    if step.k != "auto" and step.k > distinct:
        raise InputError(f"k is {step.k}, but only {distinct:,} customers differ from each other.")
    counts = sorted({min(k, distinct) for k in AUTO_K}) if step.k == "auto" else [step.k]
    if step.method == "hierarchical":
        if len(points) > MOST_ROWS_IN_A_TREE:
            raise InputError(
                f"Hierarchical clustering takes at most {MOST_ROWS_IN_A_TREE:,} rows, "
                f"and there are {len(points):,}. Use `method: kmeans`."
            )
        tree = linkage(points, method=step.linkage)
        candidates = [fcluster(tree, k, "maxclust") for k in counts]
    else:
        with threadpool_limits(1, "openmp"):  # its sums, and so its result, vary with the threads
            candidates = [
                KMeans(k, n_init=10, random_state=step.seed).fit_predict(points)
                for k in progress.track("clustering", counts)
            ]
    if len(candidates) == 1:
        return np.asarray(candidates[0])
    return np.asarray(
        max(candidates, key=lambda labels: silhouette(points, labels, step.seed) or -1)
    )


def _numbered_by_size(labels: Labels) -> Labels:
    """Segment 0 is the largest."""
    clustered = labels != NOISE
    _, places, sizes = np.unique(labels[clustered], return_inverse=True, return_counts=True)
    numbered = np.full(len(labels), NOISE, np.intp)
    numbered[clustered] = np.argsort(np.argsort(-sizes, kind="stable"))[places]
    return numbered


def _findings(profiles: pl.DataFrame) -> Iterator[str]:
    medians = profiles.group_by("segment").agg(pl.all().cast(pl.Float64).median(), size=pl.len())
    described = medians.filter(pl.col("segment") < SEGMENTS_DESCRIBED)
    for row in described.sort(pl.col("segment") == NOISE, "segment").iter_rows(named=True):
        segment, size = row.pop("segment"), row.pop("size")
        typical = [
            FEATURES[name].format(n=f"{value:,.0f}", s="s" * (round(value) != 1))
            for name, value in row.items()
            if value is not None
        ]
        title = "Outliers" if segment == NOISE else f"Segment {segment}"
        yield f"{title} ({percent(size / len(profiles))}): typically {', '.join(typical)}."
