"""The mining functions of the Python API.

Each takes a pandas or Polars frame with one row per item, or a list of lists, and returns the same
kind of frame (Polars for lists). Rows with a missing id, item or time are left out. Give exactly
one of `min_support`, `min_count` and `top_k`. A `taxonomy` maps each item to its parent or parents.
Further `options` are the settings of docs/rules.md and docs/sequences.md.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from functools import partial
from typing import Any

import polars as pl

from lodeflow.config.mining import (
    DEFAULT_MAX_CONSEQUENT,
    DEFAULT_MIN_CONFIDENCE,
    Holdout,
    MiningSettings,
    RuleSettings,
    SequenceSettings,
    Timing,
)
from lodeflow.errors import ConfigError
from lodeflow.patterns import rule_assessment
from lodeflow.patterns.baskets import Baskets
from lodeflow.patterns.clock import read_clock
from lodeflow.patterns.dataset import Dataset
from lodeflow.patterns.frames import (
    ColumnNames,
    as_elements,
    basket_lines,
    event_lines,
    like,
    tabulated,
)
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.itemsets import find_itemsets, itemset_columns
from lodeflow.patterns.rules import find_rules, rule_columns
from lodeflow.patterns.sequence_assessment import (
    beside_chance,
    next_steps,
    rule_counts,
    sequence_rule_table,
)
from lodeflow.patterns.sequences import entities_with, find_sequences, sequence_table
from lodeflow.patterns.taxonomy import ancestor_table

GapLike = str | timedelta | float
Taxonomy = Mapping[Any, Any] | None


def frequent_itemsets(
    data: Any,
    *,
    basket: ColumnNames = None,
    item: str | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    max_length: int | None = None,
    taxonomy: Taxonomy = None,
    **options: Any,
) -> Any:
    """Find the sets of items that many baskets hold, most frequent first.

    Returns the columns items, length, support_count and support.
    """
    settings = MiningSettings.among(locals(), options)
    baskets = _baskets(basket_lines(data, basket=basket, item=item), taxonomy)
    return tabulated(
        data,
        find_itemsets(baskets, settings),
        lambda found: itemset_columns(found, baskets.population),
    )


def association_rules(
    data: Any,
    *,
    basket: ColumnNames = None,
    item: str | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    max_consequent: int | None = DEFAULT_MAX_CONSEQUENT,
    max_length: int | None = None,
    taxonomy: Taxonomy = None,
    assess: bool = False,
    amount: str | None = None,
    time: str | None = None,
    holdout: GapLike | None = None,
    **options: Any,
) -> Any:
    """Find the rules "baskets with these items also hold those", highest lift first.

    `assess` adds the columns that say which rules matter; among them revenue if `amount` names the
    lines' totals, and confidence and lift in the last `holdout` of `time`, which is then not mined.
    """
    settings = RuleSettings.among(locals(), options)
    period = Holdout.checked(holdout=holdout).holdout
    if (period is None) != (time is None) or ((amount or time) and not assess):
        raise ConfigError("holdout and time go together, and they and amount need assess=True.")
    extras = {role: name for role, name in (("amount", amount), ("time", time)) if name}
    lines, later = basket_lines(data, basket=basket, item=item, **extras), None
    if period is not None:
        clock = read_clock(lines["time"])
        ticks = pl.col("time")
        lines = lines.with_columns(time=clock.ticks)
        is_later = ticks.max() - ticks.min().over("basket") < int(clock.span("holdout", period))
        lines, later = lines.remove(is_later), _baskets(lines.filter(is_later), taxonomy)
    baskets = _baskets(lines, taxonomy)
    rules, more = find_rules(baskets, settings), None
    if assess:
        more = rule_assessment.assess(rules, baskets, settings, later)
    return tabulated(
        data,
        rules.itemsets,
        lambda found: rule_columns(rules._replace(itemsets=found), baskets.population, more),
    )


def sequential_patterns(
    data: Any,
    *,
    entity: ColumnNames = None,
    time: str | None = None,
    item: str | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    min_gap: GapLike = 0,
    max_gap: GapLike | None = None,
    window: GapLike = 0,
    max_length: int | None = None,
    taxonomy: Taxonomy = None,
    assess: bool = False,
    **options: Any,
) -> Any:
    """Find what many entities do in the same order, most frequent first.

    Gaps are durations such as "30d" for timestamps, and numbers for numeric time. Returns the
    columns pattern, length (items), size (elements), support_count and support. `assess` adds the
    last element's confidence and waits, and the lift over shuffled histories.
    """
    settings = SequenceSettings.among(locals(), options)
    histories = _histories(
        event_lines(data, entity=entity, time=time, item=item), settings, taxonomy
    )
    found, more = find_sequences(histories, settings), None
    if assess:
        more = next_steps(found, histories).hstack(beside_chance(found, histories, settings))
    return tabulated(data, found, lambda found: sequence_table(found, histories.population, more))


def sequence_rules(
    data: Any,
    *,
    entity: ColumnNames = None,
    time: str | None = None,
    item: str | None = None,
    min_confidence: float = DEFAULT_MIN_CONFIDENCE,
    taxonomy: Taxonomy = None,
    assess: bool = False,
    **options: Any,
) -> Any:
    """Find the rules "after this prefix comes that element", surest first, with the waits.

    It takes the settings of `sequential_patterns`. Waits are in days, or in the times' numbers.
    """
    settings = SequenceSettings.among(locals(), options)
    histories = _histories(
        event_lines(data, entity=entity, time=time, item=item), settings, taxonomy
    )
    found = find_sequences(histories, settings, partial(rule_counts, settings))
    more = next_steps(found, histories)
    if assess:
        more = more.hstack(beside_chance(found, histories, settings))
    return tabulated(
        data,
        found,
        lambda found: sequence_rule_table(
            sequence_table(found, histories.population, more), settings
        ),
    )


def matching_entities(
    data: Any,
    pattern: Sequence[Any],
    *,
    entity: str | None = None,
    time: str | None = None,
    item: str | None = None,
    pending: bool = False,
    taxonomy: Taxonomy = None,
    **gaps: Any,
) -> Any:
    """List the entities that contain `pattern`; with `pending`, those that lack only its end."""
    if not isinstance(entity, str | None):
        raise ConfigError("entity: name one column, since its values are the result.")
    lines = event_lines(data, entity=entity, time=time, item=item)
    histories = _histories(lines, Timing.checked(**gaps), taxonomy)
    return like(data, {"entity": entities_with(histories, as_elements(pattern), pending=pending)})


def _ancestors(lines: pl.DataFrame, taxonomy: Taxonomy) -> pl.DataFrame | None:
    return (
        None
        if taxonomy is None or lines.is_empty()
        else ancestor_table(taxonomy, lines.schema["item"])
    )


def _baskets(lines: pl.DataFrame, taxonomy: Taxonomy) -> Dataset[Baskets]:
    ancestors = _ancestors(lines, taxonomy)
    return Dataset([lambda: Baskets(lines, ancestors)], ancestors)


def _histories(lines: pl.DataFrame, timing: Timing, taxonomy: Taxonomy) -> Dataset[Histories]:
    ancestors = _ancestors(lines, taxonomy)
    return Dataset([lambda: Histories(lines, timing, ancestors)], ancestors)
