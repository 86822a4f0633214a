"""What the results of the two mining steps share: groups, levels, and findings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from lodeflow.config.mining_steps import MiningStep
from lodeflow.errors import BudgetError
from lodeflow.patterns.levelwise import Level
from lodeflow.steps.scope import Group
from lodeflow.wording import counted, listed

FINDINGS = 5
CANDIDATES = 10_000


@contextmanager
def naming_group(key: str | None) -> Iterator[None]:
    """Say in a refusal which group it is about."""
    try:
        yield
    except BudgetError as error:
        raise error if key is None else BudgetError(f"In the group {key}: {error}") from None


def keyed(table: pl.DataFrame, key: str | None) -> pl.DataFrame:
    return (
        table
        if key is None
        else table.select(pl.repeat(key, pl.len()).alias("group_key"), pl.all())
    )


def level_table(levels: list[Level]) -> pl.DataFrame:
    return pl.DataFrame(levels, dict.fromkeys(Level._fields, pl.Int64), orient="row")


def stacked(groups: list[dict[str, pl.DataFrame]]) -> dict[str, pl.DataFrame]:
    return {name: pl.concat(tables[name] for tables in groups) for name in groups[0]}


def findings(
    table: pl.DataFrame,
    items_of: Callable[[dict[str, Any]], set[str]],
    tell: Callable[[dict[str, Any]], str],
) -> list[str]:
    """The best rows in words, each about other items than those before it."""
    told: set[str] = set()
    sentences: list[str] = []
    best = table.drop_nulls("rank").sort("rank", -pl.col("support_count"), maintain_order=True)
    for row in best.head(CANDIDATES).iter_rows(named=True):
        if len(sentences) < FINDINGS and told.isdisjoint(items_of(row)):
            told |= items_of(row)
            sentences.append((f"[{row['group_key']}] " if "group_key" in row else "") + tell(row))
    return sentences


def in_groups(groups: list[Group]) -> str:
    return "" if groups[0].key is None else f" of {counted(len(groups), 'group')}"


def hint(lack: str, step: MiningStep, population: int) -> str:
    """What to change when nothing was found."""
    if not population:
        choosers = [
            n for n in ("where", "last", "holdout", "max_basket_size") if getattr(step, n, None)
        ]
        return f"There is nothing to mine{f' after {listed(choosers)}' if choosers else ''}."
    if step.top_k:
        return f"{lack} Try a higher top_k."
    return f"{lack} Try a lower {'min_count' if step.min_count else 'min_support'}."
