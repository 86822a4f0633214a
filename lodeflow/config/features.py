"""The `features` step of `lodeflow.yaml`, and what the steps that read one share."""

from collections.abc import Iterator, Mapping
from datetime import date
from itertools import pairwise
from typing import ClassVar, Self

from pydantic import Field, model_validator

from lodeflow.config.base import Settings
from lodeflow.config.sources import Names
from lodeflow.config.steps import Node, Period, Step
from lodeflow.errors import suggest

# The columns of a `features` step, each with the words for a value of it.
FEATURES = {
    "recency_days": "last seen {n} day{s} ago",
    "frequency": "{n} basket{s}",
    "monetary": "{n} spent",
    "tenure_days": "first seen {n} day{s} ago",
    "basket_size": "{n} item{s} a basket",
    "baskets_28d": "{n} basket{s} in 4 weeks",
    "baskets_84d": "{n} basket{s} in 12 weeks",
    "spend_28d": "{n} spent in 4 weeks",
    "spend_84d": "{n} spent in 12 weeks",
}


class Label(Settings):
    churn: Period
    """A customer has churned who buys nothing for this long after a cut-off."""
    active_within: Period | None = None
    """Label only customers who bought this recently. By default the same as `churn`."""
    cutoffs: tuple[date, ...] = ()
    """The days whose start divides features from labels. By default counted back from the end."""

    @model_validator(mode="after")
    def _periods_do_not_overlap(self) -> Self:
        for earlier, later in pairwise(sorted(self.cutoffs)):
            if later - earlier < self.churn:
                raise ValueError(
                    f"The cutoffs {earlier} and {later} are closer than the churn period, "
                    "so the first one's labels would reach past the second"
                )
        return self


class FeaturesStep(Step):
    accepts: ClassVar = {"input": ("transactions",)}

    label: Label | None = None
    weeks: int = Field(26, ge=4, le=520)
    """How many weeks of history to keep for a CNN."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from self._needs_columns(inputs["input"], "customer", "time")


class FeatureReader(Step):
    accepts: ClassVar = {"input": ("features",)}

    features: Names = ()
    """The columns to use."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of everything random."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        for name in self.features:
            if name not in FEATURES:
                yield f'features: there is no feature "{name}". {suggest(name, FEATURES)}'


def unlabelled(name: str, table: Node) -> Iterator[str]:
    if isinstance(table, FeaturesStep) and table.label:
        yield f'input: "{name}" has a row per customer and cut-off. Use features without a label.'
