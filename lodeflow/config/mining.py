"""Parameters of the miners, for the Python API, the command line and the steps alike."""

from fractions import Fraction
from math import ceil
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lodeflow.config.base import Gap, Seed, Settings

DEFAULT_MIN_CONFIDENCE = 0.5
DEFAULT_MAX_CONSEQUENT = 1
LARGEST_COUNT = 2**31 - 1

Limit = Annotated[int, Field(ge=1, le=LARGEST_COUNT)]
Items = Annotated[
    tuple[Any, ...],
    BeforeValidator(lambda v: v if hasattr(v, "__iter__") and not isinstance(v, str) else [v]),
]


def exact(share: float) -> Fraction:
    """The fraction that a user meant: 7/100 for 0.07, 5/6 for 0.8333333333333334."""
    return Fraction(share).limit_denominator(10**9)


class MiningSettings(Settings):
    """Which patterns are wanted."""

    stand_ins: ClassVar = {"min_support": None, "min_count": 1, "top_k": None}

    min_support: float | None = Field(None, gt=0, le=1)
    """Least share of the baskets (or entities) that hold a pattern."""
    min_count: Limit | None = None
    """Least number of baskets (or entities) that hold a pattern."""
    top_k: Limit | None = None
    """Keep this many of the most frequent results, and those tied with the last."""
    min_length: Limit = 1
    """Fewest items in a pattern."""
    max_length: Limit | None = None
    """Most items in a pattern."""
    target: Literal["all", "closed", "maximal"] = "all"
    """`closed`: no further item keeps the support. `maximal`: none keeps the pattern frequent."""
    require_items: Items = ()
    """Keep only patterns with at least one of these items."""
    ban_items: Items = ()
    """Mine without these items. Their baskets still count."""
    method: Literal["auto", "depth_first", "levelwise"] = Field("auto", exclude=True)
    """`depth_first` is the faster; `levelwise` streams data that does not fit in memory."""
    max_patterns: int | None = Field(None, ge=1, le=10**9, exclude=True)
    """Refuse a larger result. By default what fits in memory, and at most 50 million."""

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if [self.min_support, self.min_count, self.top_k].count(None) != 2:
            raise ValueError("Give exactly one of min_support, min_count and top_k")
        if self.max_length and self.min_length > self.max_length:
            raise ValueError("min_length is more than max_length")
        return self

    def least_count(self, population: int) -> int:
        """`min_support` or `min_count` as a count."""
        if self.min_support is None:
            return self.min_count or 1
        return max(1, ceil(exact(self.min_support) * population))


class Strength(Settings):
    min_confidence: float = Field(DEFAULT_MIN_CONFIDENCE, ge=0, le=1)
    """Least share of the cases with a rule's left side that also have its right side."""


class RuleSettings(MiningSettings, Strength):
    """Which rules are wanted."""

    max_consequent: Limit | None = DEFAULT_MAX_CONSEQUENT
    """Most items on a rule's right side."""
    require_antecedent: Items = ()
    """Keep only rules with at least one of these items on the left."""
    require_consequent: Items = ()
    """Keep only rules with at least one of these items on the right."""
    ban_antecedent: Items = ()
    """Keep only rules with none of these items on the left."""
    ban_consequent: Items = ()
    """Keep only rules with none of these items on the right."""


class Holdout(Settings):
    holdout: Gap | None = None
    """Leave this last period out of the mining, and measure the rules on it."""


class Timing(Settings):
    """GSP's time constraints."""

    min_gap: Gap = 0
    """An element starts more than this after the previous one ends."""
    max_gap: Gap | None = None
    """An element ends at most this long after the previous one starts."""
    window: Gap = 0
    """The items of one element lie at most this far apart."""
    session_gap: Gap | None = None
    """A longer pause starts a new visit, and each visit counts as an entity."""


class SequenceSettings(MiningSettings, Timing, Strength):
    """Which sequences are wanted."""

    min_size: Limit = 1
    """Fewest elements in a pattern."""
    max_size: Limit | None = None
    """Most elements in a pattern."""
    shuffles: int = Field(5, ge=1, le=1000)
    """How often each entity's order is shuffled, to see what chance gives."""
    seed: Seed = 0
    """The seed of those shuffles."""

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if self.max_size and self.min_size > self.max_size:
            raise ValueError("min_size is more than max_size")
        return self
