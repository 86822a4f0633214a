"""What a 1-D CNN reads of each row: weekly totals, or the last events. Both end with the latest."""

from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel

from lodeflow import resources
from lodeflow.errors import ConfigError, InputError
from lodeflow.learning.preparation import signed_log
from lodeflow.steps.entities import find_column
from lodeflow.steps.training.labelled import OTHER_DATE
from lodeflow.store.database import Database, script, term
from lodeflow.store.version import Version

WEEKLY = ("baskets", "items", "spend")
NO_EVENT, RARE_ITEM = 0, 1  # the numbers before those of the items
MOST_ITEMS, LEAST_OCCURRENCES = 5000, 3
ROWS_FOR_ITEMS = 50_000
BYTES_A_STEP = 120  # as a frame, and then in the array
MICROSECONDS_A_MINUTE, MINUTES_A_DAY = 60e6, 1440
TIMES = (pl.Date, pl.Datetime)

Histories = NDArray[np.float32]


class Reader(BaseModel):
    """How histories become an array of (rows, channels, steps)."""

    steps: int
    items: list[str] | None  # None for weekly totals
    has_positions: bool = False
    until: str | None = None  # the column that says up to when a row's events count

    @classmethod
    def fit(cls, history: Version, training: pl.DataFrame, length: int, split: str) -> Self:
        details = history.manifest.details
        has_positions = details.get("has_positions", False)
        until = find_column(training.columns, "as_of")
        until = until or (None if has_positions else _time_column(training, split))
        if history.manifest.kind == "features":
            return cls(steps=details["weeks"], items=None, until=until)
        events = _last_events(history, training.head(ROWS_FOR_ITEMS), length, until)
        if events.is_empty():
            raise InputError(
                f'No training row has an event in "{history.manifest.name}". The table\'s entity '
                "column must hold the same ids" + (f", and its {until} be later." if until else ".")
            )
        counts = events["item"].value_counts().filter(pl.col("count") >= LEAST_OCCURRENCES)
        common = counts.sort("count", "item", descending=[True, False])["item"].head(MOST_ITEMS)
        steps = int(events["back"].to_numpy().max()) + 1
        return cls(steps=steps, items=common.to_list(), has_positions=has_positions, until=until)

    @property
    def numbers(self) -> int:
        """How many the first channel tells apart, or 0 if it holds no items."""
        return 0 if self.items is None else len(self.items) + RARE_ITEM + 1

    def check(self, history: Version) -> None:
        manifest = history.manifest
        is_weekly = self.items is None
        if manifest.kind not in (("features",) if is_weekly else ("events", "transactions")):
            wanted = "a features step" if is_weekly else "a source of events or transactions"
            raise ConfigError(f"history: the model reads {wanted}, so name one.")
        if is_weekly and manifest.details["weeks"] < self.steps:
            raise ConfigError(
                f'The model reads {self.steps} weeks, so "{manifest.name}" needs '
                f"`weeks: {self.steps}`."
            )
        if not is_weekly and manifest.details["has_positions"] != self.has_positions:
            raise ConfigError("history: of this and the model's, only one has a clock.")

    def read(self, history: Version, rows: pl.DataFrame) -> Histories:
        resources.require_memory(
            len(rows) * self.steps * BYTES_A_STEP,
            f"Reading {len(rows):,} histories of {self.steps:,} steps",
            "Shorten them with `weeks` or `length`.",
        )
        # Rows to score need no such column, and no other date of theirs is taken for it.
        until = find_column(rows.columns, "as_of") or find_column(
            rows.columns, self.until or "as_of"
        )
        if self.items is None:
            cells = _weeks(history, rows, self.steps, until)
            values = signed_log(cells.select(pl.col(WEEKLY).cast(float).fill_null(0)).to_numpy())
        else:
            cells = _last_events(history, rows, self.steps, until)
            known = range(RARE_ITEM + 1, self.numbers)
            numbers = cells["item"].replace_strict(self.items, known, default=RARE_ITEM)
            # From the waits alone, a few thousand rows cannot teach how long ago things were.
            ages = cells["age"] / (1 if self.has_positions else MINUTES_A_DAY)
            values = np.column_stack([numbers, cells["wait"].log1p(), ages.log1p()])
        histories = np.full((len(rows), values.shape[1], self.steps), NO_EVENT, np.float32)
        histories[cells["place"].to_numpy(), :, self.steps - 1 - cells["back"].to_numpy()] = values
        return histories


def _wanted(rows: pl.DataFrame, **columns: Any) -> pl.DataFrame:
    return rows.select(pl.col("entity").cast(pl.String), **columns).with_row_index("place")


def _weeks(features: Version, rows: pl.DataFrame, weeks: int, until: str | None) -> pl.DataFrame:
    with Database() as database:
        cutoffs = database.frame(f"SELECT DISTINCT as_of FROM ({features.sql()})")["as_of"]
        if not until and len(cutoffs) > 1:
            raise ConfigError(
                f'history: "{features.manifest.name}" has several cut-offs, so the input needs '
                "their column as_of."
            )
        as_of = pl.lit(rows[until]).cast(cutoffs.dtype) if until else pl.lit(cutoffs.max())
        database.register("wanted", _wanted(rows, as_of=as_of))
        cells = database.frame(
            f"SELECT place, weeks_ago AS back, {', '.join(WEEKLY)} FROM ({features.sql('weeks')}) "
            f"JOIN wanted USING (entity, as_of) WHERE weeks_ago < {weeks}"
        )
    if len(rows) >= 100 and cells.is_empty():
        raise InputError(
            f'No row has a history in "{features.manifest.name}": their entity and '
            f"{until or 'as_of'} differ."
        )
    return cells


def _last_events(
    source: Version, rows: pl.DataFrame, length: int, until: str | None
) -> pl.DataFrame:
    """With a clock, times are in minutes."""
    events, has_positions = source.sql(), source.manifest.details["has_positions"]
    if source.manifest.kind == "transactions":
        events = (
            f"SELECT customer AS entity, occurred_at, item FROM ({events}) "
            f"WHERE {term('is_purchase')}"
        )
    time = "position" if has_positions else f"epoch_us(occurred_at) / {MICROSECONDS_A_MINUTE}"
    wanted = _wanted(rows, until=_until(rows, until, has_positions=has_positions))
    with Database() as database:
        database.register("wanted", wanted)
        query = script("features/last_events", events=events, time=time)
        return database.frame(query, {"length": length})


def _time_column(rows: pl.DataFrame, split: str) -> str | None:
    """When each row was true: the time that the split names, or one that it would take."""
    times = [column.name for column in rows if column.dtype in TIMES]
    usual = (name for name in times if not OTHER_DATE.search(name))
    guessed = min(usual, key=lambda name: (rows[name].has_nulls(), name), default=None)
    return find_column(times, split) or guessed


def _until(rows: pl.DataFrame, name: str | None, *, has_positions: bool) -> pl.Expr:
    if name is None:
        return pl.lit(None, pl.Float64)
    kind = rows[name].dtype
    if rows[name].has_nulls() or not (kind.is_numeric() if has_positions else kind in TIMES):
        raise InputError(
            f'The column "{name}" says up to when to read events, so each row needs '
            f"{'a position' if has_positions else 'a time'} in it."
        )
    if has_positions:
        return pl.lit(rows[name]).cast(pl.Float64)
    return pl.lit(rows[name]).cast(pl.Datetime("us")).dt.epoch("us") / MICROSECONDS_A_MINUTE
