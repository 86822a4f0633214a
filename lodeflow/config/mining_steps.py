"""The `rules` and `sequences` steps of `lodeflow.yaml`."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import ClassVar

from pydantic import Field

from lodeflow.config.base import Duration, Settings
from lodeflow.config.mining import RuleSettings, SequenceSettings
from lodeflow.config.sources import ItemSource
from lodeflow.config.steps import Node, Step
from lodeflow.errors import suggest


class BasketScope(Settings):
    max_basket_size: int | None = Field(None, ge=1)
    """Leave out baskets of more distinct items, such as wholesale orders."""


class TimeScope(Settings):
    time_unit: Duration | None = None
    """Round times down to this. By default a day for transactions, and not at all for events."""


class MiningStep(Step, BasketScope):
    level: str | None = None
    """Mine this level of the product hierarchy in place of the items."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        source = inputs["input"]
        levels = source.levels if isinstance(source, ItemSource) else ()
        if self.level and not levels:
            yield f'level: the source "{self.input}" has no `products` with a `hierarchy`.'
        elif self.level and self.level not in levels:
            yield f'level: there is no level "{self.level}". {suggest(self.level, levels)}'


class RulesStep(MiningStep, RuleSettings):
    accepts: ClassVar = {"input": ("transactions", "baskets")}


class SequencesStep(MiningStep, SequenceSettings, TimeScope):
    accepts: ClassVar = {"input": ("transactions", "events")}

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        source = inputs["input"]
        yield from super().problems(inputs)
        yield from self._needs_columns(source, "customer", "time")
        if source.kind == "events" and self.max_basket_size:
            yield "max_basket_size: events have no baskets."
        for name in ("min_gap", "max_gap", "window"):
            gap = getattr(self, name)
            if source.kind == "transactions" and gap and not isinstance(gap, timedelta):
                yield f"{name}: give a duration such as {gap}d, not a bare number."
