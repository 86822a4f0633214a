"""What the results of the two mining steps share: groups, levels, and findings."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from lodeflow import resources
from lodeflow.config.mining_steps import MiningStep
from lodeflow.config.sources import levels_in
from lodeflow.errors import BudgetError
from lodeflow.patterns.levelwise import Level
from lodeflow.patterns.selection import Patterns
from lodeflow.spreading import spreading
from lodeflow.steps.groups import Group, Reader, groups_in
from lodeflow.steps.job import Job
from lodeflow.steps.naming import Legend, Naming, S, Words
from lodeflow.steps.readable import with_labels
from lodeflow.steps.scope import lines_of
from lodeflow.wording import counted, listed

FINDINGS = 5
FEWEST_THAT_MEAN_ANYTHING = 3  # baskets or entities
CANDIDATES = 10_000
COPIES_OF_A_RESULT = 3  # with its labels, and as it is written


class Mined(NamedTuple):
    """What one group gave."""

    tables: dict[str, pl.DataFrame]
    frequent: pl.Series
    population: int


class Harvest(NamedTuple):
    """What all the groups gave."""

    tables: dict[str, pl.DataFrame]
    words: Words
    population: int
    in_groups: str  # for the headline
    notes: list[str]


def mine_groups(job: Job[S], mine_one: Callable[[S, Legend, Group], Mined]) -> Harvest:
    """Small groups are spread whole, and a large one spreads its partitions."""
    naming = Naming(job.input, job.step.level)
    step, unknown_items = naming.with_items_resolved(job.step)
    mine = partial(mine_one, step, naming.legend)
    with lines_of(job, naming) as (groups, notes):
        batches = spreading(
            partial(_mine_batch, mine),
            groups.batches,
            activity="mining groups",
            side_by_side=groups.side_by_side,
        )
        small = (pair for batch in batches for pair in batch.items())
        results = _gathered(chain(small, _mine_each(mine, groups.large)))
    keys = sorted(results, key=str)
    tables = {
        name: pl.concat(keyed(results[key].tables[name], key) for key in keys)
        for name in results[keys[0]].tables
    }
    words = naming.words_for(pl.concat(each.frequent for each in results.values()))
    return Harvest(
        with_labels(tables, words),
        words,
        sum(each.population for each in results.values()),
        "" if keys == [None] else f" of {counted(len(keys), 'group')}",
        notes + unknown_items,
    )


def mined(
    tables: dict[str, pl.DataFrame], found: Patterns, population: int, step: MiningStep
) -> Mined:
    # Where the size of the data chose the method, nothing in the result may show it.
    levels = found.levels if step.method == "levelwise" else []
    table = pl.DataFrame(levels, dict.fromkeys(Level._fields, pl.Int64), orient="row")
    return Mined(tables | {"levels": table}, found.vocabulary.items, population)


def _mine_batch(mine: Callable[[Group], Mined], read: Reader) -> dict[str | None, Mined]:
    return _gathered(_mine_each(mine, groups_in(read())))


def _mine_each(
    mine: Callable[[Group], Mined], groups: list[Group]
) -> Iterator[tuple[str | None, Mined]]:
    for group in groups:
        try:
            yield group.key, mine(group)
        except BudgetError as error:
            if group.key is None:
                raise
            raise BudgetError(f"In the group {group.key}: {error}") from None


def _gathered(pairs: Iterable[tuple[str | None, Mined]]) -> dict[str | None, Mined]:
    """The miners keep each group's result within the budget, and this their sum."""
    results, size = {}, 0.0
    for key, found in pairs:
        results[key] = found
        size += sum(table.estimated_size() for table in found.tables.values())
        if len(results) > 1 and COPIES_OF_A_RESULT * size > resources.whole_budget():
            raise BudgetError(
                f"The results of {len(results):,} groups already fill the memory_limit of "
                f"{resources.size_in_words(resources.memory_limit())}. "
                "Raise it or the threshold, or set max_length."
            )
    return results


def keyed(table: pl.DataFrame, key: str | None) -> pl.DataFrame:
    return (
        table
        if key is None
        else table.select(pl.repeat(key, pl.len()).alias("group_key"), pl.all())
    )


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


def hint(lack: str, job: Job[MiningStep], population: int) -> str:
    """What to change when nothing was found."""
    step = job.step
    if not population:
        choosers = [
            n for n in ("where", "last", "holdout", "max_basket_size") if getattr(step, n, None)
        ]
        return f"There is nothing to mine{f' after {listed(choosers)}' if choosers else ''}."
    if step.top_k:
        return f"{lack} Try a higher top_k."
    if step.least_count(population) <= FEWEST_THAT_MEAN_ANYTHING:
        if levels := levels_in(job.input.manifest.parameters):
            return f"{lack} The items are too rare; try a `level` among {listed(levels)}."
        return f"{lack} The items are too rare; give the source a `hierarchy`, and mine a `level`."
    return f"{lack} Try a lower {'min_count' if step.min_count else 'min_support'}."
