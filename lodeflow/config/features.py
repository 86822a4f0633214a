"""The `features` step of `lodeflow.yaml`, and what the steps that read one share."""

from collections.abc import Iterator, Mapping
from datetime import date
from fnmatch import filter as matching
from itertools import pairwise
from typing import ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from lodeflow.config.base import Seed, Settings
from lodeflow.config.sources import Names
from lodeflow.config.steps import Node, Period, Step
from lodeflow.errors import suggest

TABLE_KINDS = ("features", "sql", "table", "embeddings")
SHARE = "share_"  # begins the name of each category's column


class Wording(NamedTuple):
    """How to say a value of a feature, and that it is low or high."""

    value: str
    low: str
    high: str


# The columns that every `features` step has.
FEATURES = {
    "recency_days": Wording("last seen {n} day{s} ago", "recent", "lapsed"),
    "frequency": Wording("{n} basket{s}", "infrequent", "frequent"),
    "monetary": Wording("{n} spent", "low spend", "high spend"),
    "tenure_days": Wording("first seen {n} day{s} ago", "new", "long-standing"),
    "basket_size": Wording("{n} item{s} a basket", "small baskets", "large baskets"),
    "baskets_28d": Wording("{n} basket{s} in 4 weeks", "quiet this month", "busy this month"),
    "baskets_84d": Wording("{n} basket{s} in 12 weeks", "quiet this quarter", "busy this quarter"),
    "spend_28d": Wording("{n} spent in 4 weeks", "low monthly spend", "high monthly spend"),
    "spend_84d": Wording("{n} spent in 12 weeks", "low quarterly spend", "high quarterly spend"),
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
    revision: ClassVar = 3
    accepts: ClassVar = {"input": ("transactions",)}

    as_of: date | None = None
    """Use the data up to the end of this day. By default all of it."""
    category: str | None = None
    """The level of the product hierarchy, or the column, whose shares to give. By default the
    broadest level."""
    max_categories: int = Field(12, ge=0, le=1_000)
    """Give the shares of this many categories, the largest first."""
    label: Label | None = None
    """Give a row per cut-off and active customer, with the column `churn`, to train on."""
    weeks: int = Field(26, ge=4, le=520)
    """How many weeks of history to keep for a CNN."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from self._needs_columns(inputs["input"], "customer", "time")


class FeatureReader(Step):
    accepts: ClassVar = {"input": ("features",)}

    features: Names = ()
    """The columns to use."""
    seed: Seed = 0
    """The seed of everything random."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        """The columns of other tables show only when they are read."""
        for name in self.features if isinstance(inputs["input"], FeaturesStep) else ():
            if not (matching(FEATURES, name) or name.startswith(SHARE)):
                yield f'features: there is no feature "{name}". {suggest(name, FEATURES)}'


def unlabelled(name: str, table: Node) -> Iterator[str]:
    if isinstance(table, FeaturesStep) and table.label:
        yield f'input: "{name}" has a row per customer and cut-off. Use features without a label.'
