"""How a family of models plugs into training and scoring.

Its module, `lodeflow.steps.<kind>`, has:

    def run(job) -> Result: return train(job, fit)      # fit(lesson: Lesson) -> Fitted
    def load(model: Stored, inputs) -> Predictor

A model is always measured through `load`, so the figures are those of what is stored.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from lodeflow.arrays import Floats, Ints
from lodeflow.learning.arrays import Keys, Predict, Prepared, Truth
from lodeflow.learning.drift import Histogram
from lodeflow.learning.preparation import Preparation
from lodeflow.learning.target import Target
from lodeflow.steps.job import code_of
from lodeflow.store.version import Version

ROWS_AT_ONCE = 50_000
WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class Examples:
    """Rows to learn from or to score. Their order does not depend on the file's."""

    rows: pl.DataFrame  # `entity`, and the input's columns
    points: Prepared  # the prepared columns, of which there may be none
    # These two are empty for rows that are only scored.
    truth: Truth = field(default_factory=lambda: np.empty(0, np.int64))
    groups: Keys = field(default_factory=lambda: np.empty(0, np.uint64))  # alike for one entity

    def __len__(self) -> int:
        return len(self.points)

    @property
    def are_made_up(self) -> bool:
        """Such rows only weigh the columns, for which a few digits are enough."""
        return not self.rows.width

    def take(self, rows: Ints | slice) -> "Examples":
        labels = [each[rows] if len(each) else each for each in (self.truth, self.groups)]
        return Examples(self.rows[rows], self.points[rows], *labels)


# Gives a probability per row and class or, in regression, a value per row.
Predictor = Callable[[Examples], Floats]


@dataclass(frozen=True)
class Lesson:
    """All that a model may learn from, which leaves out the test rows. Rows are in random order."""

    target: Target
    train: Examples
    validation: Examples
    metric: str
    preparation: Preparation | None


@dataclass(frozen=True)
class Fitted:
    files: dict[str, bytes]
    details: dict[str, Any] = field(default_factory=dict)  # JSON, for `load`
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    chosen: dict[str, Any] = field(default_factory=dict)  # JSON, for `model_overview.settings`
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Makes more tables once the columns are known in order of influence.
    illustrate: Callable[[list[str]], dict[str, pl.DataFrame]] | None = None


class Churn(BaseModel):
    """What a label of churn meant."""

    days: float
    active_days: float


class Card(BaseModel):
    """What scoring and promotion need to know of a model: the details of its version."""

    target: Target
    preparation: Preparation | None
    family: dict[str, Any]
    chosen: dict[str, Any]
    made_from: dict[str, Any]  # the settings of its input
    id_column: str | None
    keyed_by: list[str]  # the columns by which it tells the rows that it has seen
    churn: Churn | None
    units: dict[str, str] = {}  # of the columns whose file spelt one out
    threshold: float | None = None
    beats_chance: bool = False  # significantly, on its own test rows
    histograms: list[Histogram] = []
    typical: list[float] = []  # the mean of the prepared training rows
    influential: list[str] = []  # the columns, by how far they move its outputs
    giveaways: list[str] = []
    warnings: list[str] = []

    @property
    def columns(self) -> list[str]:
        return self.preparation.columns if self.preparation else []


@dataclass(frozen=True)
class Stored:
    """A trained model."""

    kind: str
    parameters: dict[str, Any]
    card: Card
    read: Callable[[str], bytes]

    @classmethod
    def of(cls, version: Version) -> Self:
        manifest = version.manifest
        return cls(manifest.kind, manifest.parameters, Card(**manifest.details), version.read_bytes)

    @property
    def details(self) -> dict[str, Any]:
        return self.card.family

    @property
    def target(self) -> Target:
        return self.card.target

    def examples(self, rows: pl.DataFrame) -> Examples:
        return Examples(rows, points_of(rows, self.card.preparation))

    def predictor(self, inputs: Mapping[str, Version]) -> Predictor:
        loaded: Predictor = code_of(self.kind).load(self, inputs)
        return in_pieces(loaded)


def points_of(rows: pl.DataFrame, preparation: Preparation | None) -> Prepared:
    return preparation.points(rows) if preparation else np.empty((len(rows), 0), np.float32)


def in_pieces(predictor: Predictor, rows: int = ROWS_AT_ONCE) -> Predictor:
    def predict(examples: Examples) -> Floats:
        pieces = (examples.take(slice(n, n + rows)) for n in range(0, len(examples), rows))
        return np.concatenate([predictor(piece) for piece in pieces], dtype=float)

    return predict


def on_points(predictor: Predictor) -> Predict:
    """For made-up rows, which only a model that reads nothing but columns can take."""
    return lambda points: predictor(Examples(pl.DataFrame(), points))
