"""Parameters of the miners, for the Python API, the command line and the steps alike."""

from fractions import Fraction
from math import ceil
from typing import ClassVar, Self

from pydantic import Field, model_validator

from lodeflow.config.base import Gap, Settings

DEFAULT_MIN_CONFIDENCE = 0.5
DEFAULT_MAX_CONSEQUENT = 1
LARGEST_COUNT = 2**31 - 1


def exact(share: float) -> Fraction:
    """The fraction that a user meant: 7/100 for 0.07, 5/6 for 0.8333333333333334."""
    return Fraction(share).limit_denominator(10**9)


class MiningSettings(Settings):
    """How frequent, and how long, a pattern may be."""

    stand_ins: ClassVar = {"min_support": None, "min_count": 1, "top_k": None}

    min_support: float | None = Field(None, gt=0, le=1)
    """Least share of the baskets (or entities) that hold a pattern."""
    min_count: int | None = Field(None, ge=1, le=LARGEST_COUNT)
    """Least number of baskets (or entities) that hold a pattern."""
    top_k: int | None = Field(None, ge=1)
    """Keep this many of the most frequent results, and those tied with the last."""
    max_length: int | None = Field(None, ge=1, le=LARGEST_COUNT)
    """Most items in a pattern."""
    max_patterns: int | None = Field(None, ge=1, le=10**9, exclude=True)
    """Refuse a larger result. By default what fits in memory, and at most 50 million."""

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if [self.min_support, self.min_count, self.top_k].count(None) != 2:
            raise ValueError("Give exactly one of min_support, min_count and top_k")
        return self

    def least_count(self, population: int) -> int:
        """`min_support` or `min_count` as a count."""
        if self.min_support is None:
            return self.min_count or 1
        return max(1, ceil(exact(self.min_support) * population))


class RuleSettings(MiningSettings):
    """What makes a rule strong."""

    min_confidence: float = Field(DEFAULT_MIN_CONFIDENCE, ge=0, le=1)
    """Least share of the baskets with the antecedent that also hold the consequent."""
    max_consequent: int | None = Field(DEFAULT_MAX_CONSEQUENT, ge=1, le=LARGEST_COUNT)
    """Most items on a rule's right side."""


class SequenceSettings(MiningSettings):
    """GSP's time constraints."""

    min_gap: Gap = 0
    """An element starts more than this after the previous one ends."""
    max_gap: Gap | None = None
    """An element ends at most this long after the previous one starts."""
    window: Gap = 0
    """The items of one element lie at most this far apart."""
