"""The `segments` step of `lodeflow.yaml`."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from lodeflow.config.base import Seed, Settings
from lodeflow.config.features import TABLE_KINDS, FeatureReader, unlabelled
from lodeflow.config.sources import Names
from lodeflow.config.steps import AutoCount, AutoNumber, Node

MOST_SEGMENTS = 1_000
COUNT = {"k", "min_k", "max_k"}
SETTINGS_OF_METHOD = {
    "kmeans": COUNT | {"n_init"},
    "hierarchical": COUNT | {"linkage", "distance_threshold"},
    "dbscan": {"eps", "min_samples"},
    "divisive": COUNT | {"n_init"},
    "leader": {"distance_threshold"},
    "gmm": COUNT,
}


class SegmentSettings(Settings):
    method: Literal["kmeans", "hierarchical", "dbscan", "divisive", "leader", "gmm"] = "kmeans"
    """kmeans, hierarchical, dbscan, divisive, leader or gmm."""
    features: Names = ()
    """The columns to use; `share_*` names several. By default recency, frequency and spend, or all
    of a table's columns but its ids."""
    k: AutoCount = "auto"
    """The number of segments; `auto` takes the best silhouette, or for gmm the best BIC."""
    min_k: int | None = Field(None, ge=1, le=MOST_SEGMENTS)
    """The least that `k: auto` tries: by default 4 for customer features, and otherwise 2."""
    max_k: int | None = Field(None, ge=1, le=MOST_SEGMENTS)
    """The most that `k: auto` tries: by default 8 for customer features, and otherwise 10."""
    n_init: int = Field(10, ge=1)
    """Restarts of k-means, of which the best is kept."""
    linkage: Literal["ward", "single", "complete", "average"] = "ward"
    """ward, single, complete or average."""
    distance_threshold: float | None = Field(None, gt=0, lt=1e100)
    """The height at which to cut the tree, in place of `k`; or a leader's reach."""
    eps: AutoNumber = "auto"
    """DBSCAN's radius, in standard deviations; `auto` takes the knee of the k-distance curve."""
    min_samples: int = Field(5, ge=1)
    """The points within `eps` that make a core point."""
    components: int | None = Field(None, ge=1)
    """Reduce the prepared columns to this many, by SVD."""
    seed: Seed = 0
    """The seed of everything random."""

    @model_validator(mode="after")
    def _sound_counts(self) -> Self:
        if self.k != "auto" and self.k > MOST_SEGMENTS:
            raise ValueError(f"k is above the limit of {MOST_SEGMENTS:,} segments")
        if self.min_k and self.max_k and self.min_k > self.max_k:
            raise ValueError("min_k is above max_k")
        return self

    def idle_settings(self) -> Iterator[str]:
        """A problem for each setting that was given and would have no effect."""
        given, own = self.model_fields_set, SETTINGS_OF_METHOD[self.method]
        for name in sorted(set.union(*SETTINGS_OF_METHOD.values()) & given - own):
            yield f"{name}: the method {self.method} has no use for it."
        if self.method == "hierarchical" and self.distance_threshold and given & COUNT:
            yield "distance_threshold: give it or k, not both."
        elif self.k != "auto" and (self.min_k or self.max_k):
            yield "k: min_k and max_k bound only `k: auto`."


class SegmentsStep(SegmentSettings, FeatureReader):
    revision: ClassVar = 3
    accepts: ClassVar = {"input": TABLE_KINDS}

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        yield from unlabelled(self.input, inputs["input"])
        yield from self.idle_settings()
