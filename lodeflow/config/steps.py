"""The `steps:` of `lodeflow.yaml`. The work of kind `k` is `lodeflow.steps.k.run`."""

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from lodeflow.config.base import Duration, Settings
from lodeflow.config.mining import RuleSettings, SequenceSettings
from lodeflow.config.sources import ItemSource, Names, Source
from lodeflow.errors import suggest

HOW_TO_ADD_NN = 'install the nn extra: `pip install ".[nn]"` in a clone of Lodeflow'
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


def has_nn_extra() -> bool:
    return find_spec("torch") is not None


def _positive(duration: timedelta) -> timedelta:
    if not duration:
        raise ValueError("must be longer than 0")
    return duration


def _auto_or(kind: type[float]) -> PlainValidator:
    def parse(value: object) -> object:
        is_number = isinstance(value, int | kind) and not isinstance(value, bool)
        if value == "auto" or (is_number and 0 < value < float("inf")):  # type: ignore[operator]
            return value
        raise ValueError(f'"{value}" is neither auto nor a positive {kind.__name__}')

    return PlainValidator(parse)


Period = Annotated[Duration, AfterValidator(_positive)]
AutoCount = Annotated[int | Literal["auto"], _auto_or(int)]
AutoNumber = Annotated[float | Literal["auto"], _auto_or(float)]


class Step(Settings):
    """Work that turns the versions of its inputs into a version of its own."""

    # Raise a kind's revision when a change to its code changes its results.
    revision: ClassVar[int] = 1
    # The settings that name an input, each with the kinds that it may be.
    accepts: ClassVar[dict[str, tuple[str, ...]]]

    kind: str
    input: str = Field(exclude=True)

    @property
    def inputs(self) -> dict[str, str]:
        """The name of the source or step that plays each role."""
        return {role: getattr(self, role) for role in self.accepts}

    def problems(self, inputs: Mapping[str, "Node"]) -> Iterator[str]:
        """What `inputs`, which are of accepted kinds, lack. Each begins with the setting."""
        yield from ()

    def _needs_columns(self, source: "Node", *roles: str) -> Iterator[str]:
        if isinstance(source, Source) and source.kind == "transactions":
            for role in roles:
                if role not in source.roles:
                    yield f'input: this step needs a {role} column in the source "{self.input}".'


Node = Source | Step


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
        yield from _unlabelled(self.input, inputs["input"])
        own = {"kmeans": {"k"}, "hierarchical": {"k", "linkage"}, "dbscan": {"eps", "min_samples"}}
        for name in sorted(set.union(*own.values()) & self.model_fields_set - own[self.method]):
            yield f"{name}: the method {self.method} has no use for it."


class ModelStep(FeatureReader):
    target: str
    """The column to predict."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        table = inputs["input"]
        if not (isinstance(table, FeaturesStep) and table.label):
            yield f'input: "{self.input}" has no label. Add `label: {{churn: 28d}}` to it.'
        elif len(table.label.cutoffs) == 1:
            yield f'input: "{self.input}" needs two cutoffs, one to train and a later one to test.'
        if self.target != "churn":
            yield f'target: there is no label "{self.target}". {suggest(self.target, ["churn"])}'


class SvmStep(ModelStep):
    C: AutoNumber = "auto"
    """The cost of a margin violation; `auto` tunes it."""
    gamma: AutoNumber = "auto"
    """The RBF kernel's inverse width; `auto` tunes it."""


class CnnStep(ModelStep):
    epochs: int = Field(30, ge=1)
    """Passes over the training rows. The weights of the best one are kept."""

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from super().problems(inputs)
        if self.features:
            yield "features: a cnn reads weekly histories, not columns."
        if not has_nn_extra():
            yield f"kind: a cnn needs PyTorch, so {HOW_TO_ADD_NN}."


class ScoreStep(Step):
    accepts: ClassVar = {"input": ("features",), "model": ("svm", "cnn")}

    model: str = Field(exclude=True)

    def problems(self, inputs: Mapping[str, Node]) -> Iterator[str]:
        yield from _unlabelled(self.input, inputs["input"])


def _unlabelled(name: str, table: Node) -> Iterator[str]:
    if isinstance(table, FeaturesStep) and table.label:
        yield f'input: "{name}" has a row per customer and cut-off. Use features without a label.'


STEP_KINDS: dict[str, type[Step]] = {
    "rules": RulesStep,
    "sequences": SequencesStep,
    "features": FeaturesStep,
    "segments": SegmentsStep,
    "svm": SvmStep,
    "cnn": CnnStep,
    "score": ScoreStep,
}
