"""The lines that a mining step mines: chosen, grouped, and cut into partitions if they are many."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
import psutil

from lodeflow import progress
from lodeflow.config.mining_steps import CALENDAR, MiningStep
from lodeflow.errors import ConfigError
from lodeflow.ingest.grid import key
from lodeflow.steps.job import Job
from lodeflow.steps.naming import Naming
from lodeflow.store.database import (
    Database,
    QueryError,
    identifier,
    literal,
    local_time,
    parquet_scan,
    script,
)

BYTES_PER_LINE = 300  # as a frame, as codes, and in the kernels' indexes
NO_GROUP = "(none)"


class Group(NamedTuple):
    key: str | None
    partitions: list[Callable[[], pl.DataFrame]]  # no basket or entity lies in two


class Lines(NamedTuple):
    groups: list[Group]
    notes: list[str]


def lines_in_memory() -> int:
    return psutil.virtual_memory().total // BYTES_PER_LINE


@contextmanager
def lines_of(job: Job[MiningStep], naming: Naming) -> Iterator[Lines]:
    """Columns: basket, item, is_held_out and perhaps amount for rules; else entity, time, item."""
    progress.report("reading lines")
    with Database() as database, TemporaryDirectory(prefix="lodeflow-") as folder:
        chooser = _Chooser(job, database)
        try:
            query = chooser.events() if job.input.manifest.kind == "events" else chooser.purchases()
            if naming.groups is not None:
                database.register("groups", naming.groups)
                query = (
                    f"SELECT lines.* REPLACE (name AS item) FROM ({query}) AS lines LEFT JOIN "
                    "groups USING (item)"
                )
            ((lines,),) = database.rows(f"SELECT count(*) FROM ({job.input.sql('lines')})")
            if lines <= lines_in_memory():
                groups = _in_memory(database.frame(query))
            else:
                owner = "basket" if job.step.kind == "rules" else "entity"
                groups = _on_disk(
                    database, query, owner, -(-2 * lines // lines_in_memory()), Path(folder)
                )
        except QueryError as error:
            if job.step.where:
                raise ConfigError(f"where: {error.cause}") from None
            raise
        yield Lines(groups, chooser.notes)


def _in_memory(lines: pl.DataFrame) -> list[Group]:
    if lines["group_key"].null_count() == len(lines):
        return [Group(None, [lambda: lines])]
    parts = lines.partition_by("group_key", as_dict=True)
    return [Group(name, [partial(parts.__getitem__, (name,))]) for (name,) in sorted(parts)]


def _on_disk(database: Database, query: str, owner: str, count: int, folder: Path) -> list[Group]:
    parted = f"SELECT *, hash({owner}) % {count} AS part FROM ({query})"
    database.execute(f"COPY ({parted}) TO {literal(folder)} (FORMAT parquet, PARTITION_BY part)")
    parts = [sorted(part.iterdir()) for part in sorted(folder.iterdir())]
    if not parts:
        return _in_memory(database.frame(query))
    everything = [path for part in parts for path in part]

    def read(paths: list[Path], name: str | None) -> pl.DataFrame:
        return database.frame(
            f"FROM {parquet_scan(paths)} WHERE group_key IS NOT DISTINCT FROM $name", {"name": name}
        )

    sizes = database.rows(
        f"SELECT group_key, count(*) FROM {parquet_scan(everything)} GROUP BY 1 ORDER BY 1"
    )
    return [
        Group(
            name,
            [
                partial(read, paths, name)
                for paths in (parts if size > lines_in_memory() else [everything])
            ],
        )
        for name, size in sizes
    ]


class _Chooser:
    """Builds the query for a step's lines."""

    def __init__(self, job: Job[MiningStep], database: Database) -> None:
        self._job, self._step, self._database = job, job.step, database
        self._source, self._manifest = job.input.sql(), job.input.manifest
        self.notes: list[str] = []

    def events(self) -> str:
        has_positions = self._manifest.details["has_positions"]
        if has_positions and self._step.last:
            raise ConfigError("last: these events have positions, not times.")
        return script(
            "mining/events",
            source=self._source,
            time="position" if has_positions else "occurred_at",
            group_key=self._group_key("{}", "entity"),
            is_recent=self._is_within(self._step.last, "occurred_at", "true"),
            where=self._step.where or "true",
        )

    def purchases(self) -> str:
        step, columns = self._step, self._manifest.parameters["columns"] or {}
        has_amounts = step.kind == "rules" and bool(columns.get("price") or columns.get("amount"))
        lines = script(
            "mining/purchases", source=self._source, net=has_amounts and bool(columns["quantity"])
        )
        holdout = getattr(step, "holdout", None)
        amount = ", amount::DOUBLE AS amount" * has_amounts
        if step.kind == "rules" and not any(
            [step.where, step.last, step.by, step.by_segment, step.max_basket_size, holdout]
        ):
            return (
                f"SELECT NULL::VARCHAR AS group_key, false AS is_held_out, basket, item{amount} "
                f"FROM ({lines})"
            )

        size = "count(DISTINCT item) FILTER (coalesce(quantity > 0, true))"
        baskets = script(
            "mining/baskets",
            source=self._source,
            group_key=self._group_key("min({})", "customer"),
            is_held_out=self._is_within(holdout, "min(occurred_at)", "false"),
            is_oversize=f"{size} > {step.max_basket_size}" if step.max_basket_size else "false",
            is_recent=self._is_within(step.last, "min(occurred_at)", "true"),
            where=step.where or "true",
        )
        self._database.execute(baskets)
        self._note(
            f"Baskets of more than {step.max_basket_size} items left out",
            "baskets WHERE is_oversize",
        )
        joined = f"({lines}) JOIN baskets USING (basket) WHERE NOT is_oversize"
        if step.kind == "rules":
            return f"SELECT group_key, is_held_out, basket, item{amount} FROM {joined}"
        self._note("Lines left out for having no customer", f"{joined} AND customer IS NULL")
        return (
            f"SELECT group_key, customer AS entity, time, item FROM {joined} AND customer NOTNULL"
        )

    def _note(self, text: str, rows: str) -> None:
        ((count,),) = self._database.rows(f"SELECT count(*) FROM {rows}")
        self.notes += [f"{text}: {count:,}."] * (count > 0)

    def _is_within(self, period: timedelta | None, time: str, otherwise: str) -> str:
        if not period:
            return otherwise
        ((latest,),) = self._database.rows(f"SELECT max(occurred_at) FROM ({self._source})")
        return f"{time} > TIMESTAMP {literal(latest - period)}"

    def _group_key(self, of_basket: str, owner: str) -> str:
        """`of_basket` wraps a line's value to give its basket's."""
        columns = {
            key(name): name for name in self._manifest.tables[self._manifest.main_table].columns
        }
        values = []
        for name in self._step.by:
            if key(name) in columns:
                values.append(
                    of_basket.format(f"nullif({identifier(columns[key(name)])}::VARCHAR, '')")
                )
            else:
                local = local_time(
                    of_basket.format("occurred_at"), self._manifest.parameters["timezone"]
                )
                values.append(f"strftime({local}, {literal(CALENDAR[name])})")
        if segments := self._job.inputs.get("by_segment"):
            found = (
                f"SELECT segment::VARCHAR FROM ({segments.sql('segments')}) AS s WHERE "
                f"s.entity::VARCHAR = lines.{owner}"
            )
            values.append(of_basket.format(f"({found})"))
        return (
            " || ' | ' || ".join(f"coalesce({value}, '{NO_GROUP}')" for value in values)
            or "NULL::VARCHAR"
        )
