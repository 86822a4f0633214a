"""Settings that suit a loaded source, found by trying them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any

import polars as pl

from lodeflow import progress
from lodeflow.config.kinds import STEP_KINDS
from lodeflow.config.sources import levels_in
from lodeflow.errors import BudgetError
from lodeflow.patterns.rules import find_rules, rule_columns
from lodeflow.patterns.sequences import find_sequences, sequence_table
from lodeflow.steps import rules, sequences
from lodeflow.steps.job import Job
from lodeflow.steps.naming import Naming
from lodeflow.steps.scope import lines_of
from lodeflow.store.database import Database, script
from lodeflow.store.version import Version

SUPPORTS = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005)
CONFIDENCES = (0.5, 0.3, 0.2, 0.1)
RULE_TRIAL = {"min_confidence": CONFIDENCES[-1], "max_length": 3}
LEAST_COUNT = 5
USEFUL_LIFT = 1.2
ENOUGH_TO_CHOOSE_FROM = 300
ENOUGH_TO_READ = 30
TRIAL_BUDGET = 1_000_000
ORDINARY_BASKET = 50
NO_GOODS = re.compile(
    r"(\S+ ){0,2}(postage|shipping|carriage|delivery|fuel|petrol|gasoline|coupons?"
    r"|vouchers?|discount|fees?|charges?|commission|deposit|adjust\w*)"
    r"|manual|samples|none|unknown|test|adjust .*",
    re.IGNORECASE,
)


def suit_rules(source: Version, given: dict[str, Any]) -> dict[str, Any]:
    """Thresholds for a few hundred short rules. What is `given` stands."""
    support, useful = _useful_rules(source, given)
    readable = (c for c in CONFIDENCES if (useful["confidence"] >= c).sum() >= ENOUGH_TO_READ)
    return (
        {"min_support": support}
        | RULE_TRIAL
        | {"min_confidence": next(readable, CONFIDENCES[-1])}
        | given
    )


def suit_level(source: Version, given: dict[str, Any]) -> str | None:
    """The finest level of the hierarchy with rules enough to read, if the items have too few."""
    if not (levels := levels_in(source.manifest.parameters)):
        return None
    most, best = -1, None
    for level in (None, *reversed(levels)):
        count = len(_useful_rules(source, given | {"level": level})[1])
        if count >= ENOUGH_TO_READ:
            return level
        if count > most:
            most, best = count, level
    return best


def _useful_rules(source: Version, given: dict[str, Any]) -> tuple[float, pl.DataFrame]:
    return _lower_support(source, "rules", RULE_TRIAL | given, pl.col("lift") >= USEFUL_LIFT)


def suit_sequences(source: Version, given: dict[str, Any]) -> dict[str, Any]:
    """A threshold for a few hundred journeys. Longer ones through baskets run to millions."""
    settings = {"max_length": 3 if source.manifest.kind == "events" else 2} | given
    support, _ = _lower_support(source, "sequences", settings, pl.col("size") > 1)
    return {"min_support": support} | settings


def _lower_support(
    source: Version, kind: str, settings: dict[str, Any], is_useful: pl.Expr
) -> tuple[float, pl.DataFrame]:
    """Lower the support until there are enough useful rows, or too few cases behind each."""
    best = SUPPORTS[0], pl.DataFrame(schema={"confidence": pl.Float64})
    with _trials(source, kind, settings) as (population, mine), suppress(BudgetError):
        for support in progress.track("trying thresholds", SUPPORTS):
            least = LEAST_COUNT if len(best[1]) else 2
            if support < SUPPORTS[0] and ceil(support * population) < least:
                break
            best = support, mine(support).filter(is_useful)
            if len(best[1]) >= ENOUGH_TO_CHOOSE_FROM:
                break
    return best


@contextmanager
def _trials(
    source: Version, kind: str, settings: dict[str, Any]
) -> Iterator[tuple[int, Callable[[float], pl.DataFrame]]]:
    """The number of baskets or entities, and a function that mines them at a support."""
    values = {"min_support": 1, "max_patterns": TRIAL_BUDGET} | settings
    job: Job[Any] = Job(
        kind, STEP_KINDS[kind].checked(kind=kind, input="file", **values), {"input": source}
    )
    naming = Naming(source, job.step.level)
    step = naming.with_items_resolved(job.step)[0]
    with lines_of(job, naming) as (groups, _):
        group = next(groups.each())
        data: Any = (
            rules.dataset(group, naming.legend)
            if kind == "rules"
            else group.dataset(sequences.encoder(job), naming.legend)
        )

        def mine(support: float) -> pl.DataFrame:
            trial = step.model_copy(update={"min_support": support})
            if kind == "rules":
                return pl.DataFrame(rule_columns(find_rules(data, trial), data.population))
            return sequence_table(find_sequences(data, trial), data.population)

        yield data.population, mine


def wholesale_limit(source: Version) -> int | None:
    """A `max_basket_size`, if some baskets are many times the usual size."""
    with Database() as database:
        sizes = database.record(script("mining/basket_sizes", transactions=source.sql()))
    limit = max(ORDINARY_BASKET, 10 * ceil(0.6 * (sizes["median"] or 0)))
    return limit if (sizes["largest"] or 0) > limit else None


def churn_days(source: Version) -> int:
    """Whole weeks in which four in five returning customers return, as far as the data allows."""
    with Database() as database:
        found = database.record(script("features/gaps", transactions=source.sql()))
    if found["span_days"] < 28 or not found["long_gap_days"]:
        return 28
    return 7 * int(min(ceil(found["long_gap_days"] / 7), found["span_days"] // 28))


def doubtful_items(source: Version) -> list[tuple[str, str]]:
    """The items, with their labels, that sound like charges or corrections, commonest first."""
    with Database() as database:
        rows = database.rows(
            f"SELECT item, label FROM ({source.sql()}) GROUP BY ALL ORDER BY count(*) DESC, item"
        )
    return [(item, label) for item, label in rows if NO_GOODS.fullmatch(label)]
