"""The lines that a mining step mines, as its `where`, `last`, `by` and the like choose them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lodeflow import progress, resources, spreading
from lodeflow.config.mining_steps import CALENDAR, MiningStep
from lodeflow.errors import ConfigError
from lodeflow.ingest.grid import key
from lodeflow.steps import groups, partitions
from lodeflow.steps.job import Job
from lodeflow.steps.naming import Naming
from lodeflow.store.database import (
    Database,
    QueryError,
    identifier,
    literal,
    local_time,
    script,
    term,
)

NO_GROUP = "(none)"
NO_KEY = "NULL::BOOLEAN"  # as text it would take 16 bytes a line


class Lines(NamedTuple):
    groups: groups.Groups
    notes: list[str]


@contextmanager
def lines_of(job: Job[MiningStep], naming: Naming) -> Iterator[Lines]:
    """Columns: basket, item, is_held_out and perhaps amount for rules; else entity, time, item."""
    progress.report("reading lines")
    with resources.scratch_folder() as folder:
        try:
            with Database() as database:
                chooser = _Chooser(job, database)
                is_log = job.input.manifest.kind == "events"
                query = chooser.events() if is_log else chooser.purchases()
                if naming.groups is not None:
                    # A line carries numbers, which take a tenth of the memory of names.
                    numbers = naming.groups.with_columns(number=pl.col("name").rank("dense") - 1)
                    database.register("groups", numbers.with_row_index("product"))
                    product = ", groups.product" * chooser.has_returns
                    query = (
                        f"SELECT lines.* REPLACE (number AS item){product} FROM ({query}) AS lines "
                        "LEFT JOIN groups USING (item)"
                    )
                found = _grouped(job, database, query, folder)
        except QueryError as error:
            if job.step.where:
                raise ConfigError(f"where: {error.cause}") from None
            raise
        yield Lines(found, chooser.notes)


def _grouped(job: Job[MiningStep], database: Database, query: str, folder: Path) -> groups.Groups:
    step, lines = job.step, job.input.row_count("lines")
    most = groups.most_lines_whole(is_levelwise=step.method == "levelwise")
    has_groups = bool(step.by or step.by_segment)
    is_spread = has_groups and spreading.has_workers()
    sizes: list[tuple[str | None, int]] = [(None, lines)]
    if is_spread or (lines > most and (has_groups or step.where or step.last)):
        having = "HAVING bool_or(is_purchase)" * ("is_purchase" in database.columns(query))
        sizes = database.rows(f"SELECT group_key, count(*) FROM ({query}) GROUP BY 1 {having}")
        sizes.sort()
        lines = sum(size for _, size in sizes)
    if not lines or (lines <= most and not is_spread):
        resources.require_memory(lines * partitions.BYTES_PER_LINE, "Mining in memory")
        return groups.in_memory(database, query)
    if step.method == "depth_first":
        largest = max(size for _, size in sizes)
        resources.require_memory(
            largest * partitions.BYTES_PER_LINE,
            f"Mining {largest:,} lines depth first",
            "Leave `method` to auto.",
        )
    owner = "basket" if step.kind == "rules" else "entity"
    return groups.on_disk(database, query, owner, sizes, most, folder)


class _Chooser:
    """Builds the query for a step's lines."""

    def __init__(self, job: Job[MiningStep], database: Database) -> None:
        self._job, self._step, self._database = job, job.step, database
        self._source, self._manifest = job.input.sql(), job.input.manifest
        self.notes: list[str] = []
        self.has_returns = False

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
        self.has_returns = has_amounts and bool(columns["quantity"])
        lines = script("mining/purchases", source=self._source, net=self.has_returns)
        holdout = getattr(step, "holdout", None)
        amount = ", amount::DOUBLE AS amount" * has_amounts + ", is_purchase" * self.has_returns
        if step.kind == "rules" and not any(
            [step.where, step.last, step.by, step.by_segment, step.max_basket_size, holdout]
        ):
            return (
                f"SELECT {NO_KEY} AS group_key, false AS is_held_out, basket, item{amount} "
                f"FROM ({lines})"
            )

        size = f"count(DISTINCT item) FILTER ({term('is_purchase')})"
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
        columns = {key(name): name for name in self._job.input.columns}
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
            " || ' | ' || ".join(f"coalesce({value}, '{NO_GROUP}')" for value in values) or NO_KEY
        )
