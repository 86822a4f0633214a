"""The `segments` step of `lodeflow.yaml`."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import Field

from lodeflow.config.features import FeatureReader, unlabelled
from lodeflow.config.sources import Names
from lodeflow.config.steps import AutoCount, AutoNumber, Node


class SegmentsStep(FeatureReader):
    features: Names = Field(("recency_days", "frequency", "monetary"), min_length=1)
    method: Literal["kmeans", "hierarchical", "dbscan"] = "kmeans"
    k: AutoCount = "auto"
    """The number of segments; `auto` takes the best silhouette from 4 to 8."""
    linkage: Literal["ward", "single", "complete", "average"] = "ward"
    eps: AutoNumber = "auto"
    """DBSCAN's radius, in standard deviations; `auto` takes the knee of the k-distance curve."""
    min_samples: int = Field(5, ge=1)
    """The points within `eps` that make a core point."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        yield from unlabelled(self.input, inputs["input"])
        own = {"kmeans": {"k"}, "hierarchical": {"k", "linkage"}, "dbscan": {"eps", "min_samples"}}
        for name in sorted(set.union(*own.values()) & self.model_fields_set - own[self.method]):
            yield f"{name}: the method {self.method} has no use for it."
