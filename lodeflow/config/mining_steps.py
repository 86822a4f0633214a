"""The `rules` and `sequences` steps of `lodeflow.yaml`."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import ClassVar

from pydantic import Field

from lodeflow.config.base import Duration, Settings
from lodeflow.config.mining import Holdout, MiningSettings, RuleSettings, SequenceSettings
from lodeflow.config.sources import ItemSource, Names
from lodeflow.config.steps import Node, Period, Step
from lodeflow.errors import suggest

ALL_LEVELS = "all"
# What `by` may name beside a column, each with its format.
CALENDAR = {"year": "%Y", "month": "%Y-%m", "week": "%G-W%V", "day": "%Y-%m-%d", "weekday": "%A"}


class Scope(Settings):
    """Which baskets or events are mined, at which level, and in which groups."""

    where: str | None = None
    """An SQL condition. A basket is mined whole if any of its lines meets it."""
    last: Period | None = None
    """Mine only this period, counted back from the data's latest time."""
    by: Names = ()
    """Mine apart for each value of a column, or each year, month, week, day or weekday."""
    max_basket_size: int | None = Field(None, ge=1)
    """Leave out baskets of more distinct items, such as wholesale orders."""
    level: str | None = None
    """Mine this level of the product hierarchy in place of the items, or `all` levels at once."""


class TimeScope(Settings):
    time_unit: Duration | None = None
    """Round times down to this. By default a day for transactions, unless a gap is finer."""


class MiningStep(Step, Scope, MiningSettings):
    by_segment: str | None = Field(None, exclude=True)
    """Mine apart for each segment of this `segments` step."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        source = inputs["input"]
        assert isinstance(source, ItemSource)
        levels = [*source.levels, ALL_LEVELS]
        if self.level and not source.levels:
            yield f'level: the source "{self.input}" has no `hierarchy`.'
        elif self.level and self.level not in levels:
            yield f'level: there is no level "{self.level}". {suggest(self.level, levels)}'
        if self.level == ALL_LEVELS and self.target != "all":
            yield "target: patterns across levels cannot be closed or maximal."
        for name, role in (("last", "time"), ("holdout", "time"), ("by_segment", "customer")):
            if getattr(self, name, None) and not {role, "entity"} & set(source.roles):
                yield f'{name}: it needs a {role} column in the source "{self.input}".'


class RulesStep(MiningStep, RuleSettings, Holdout):
    accepts: ClassVar = {"input": ("transactions", "baskets"), "by_segment": ("segments",)}

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        if self.holdout is not None and not isinstance(self.holdout, timedelta):
            yield f"holdout: give a duration such as {self.holdout}d, not a bare number."
        elif self.holdout and self.last and self.holdout >= self.last:
            yield "holdout: it lies within `last`, so it must be shorter."


class SequencesStep(MiningStep, SequenceSettings, TimeScope):
    accepts: ClassVar = {"input": ("transactions", "events"), "by_segment": ("segments",)}

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        source = inputs["input"]
        yield from super().problems(inputs)
        yield from self._needs_columns(source, "customer", "time")
        if source.kind == "events" and self.max_basket_size:
            yield "max_basket_size: events have no baskets."
        for name in ("min_gap", "max_gap", "window", "session_gap"):
            gap = getattr(self, name)
            if source.kind == "transactions" and gap and not isinstance(gap, timedelta):
                yield f"{name}: give a duration such as {gap}d, not a bare number."
