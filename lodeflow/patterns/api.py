"""The mining functions of the Python API.

Each takes a pandas or Polars frame with one row per item, or a list of lists, and returns the same
kind of frame (Polars for lists). Rows with a missing value are left out. Give exactly one of
`min_support`, `min_count` and `top_k`.
"""

from datetime import timedelta
from typing import Any

from lodeflow.config.mining import (
    DEFAULT_MAX_CONSEQUENT,
    DEFAULT_MIN_CONFIDENCE,
    MiningSettings,
    RuleSettings,
    SequenceSettings,
)
from lodeflow.patterns.frames import ColumnNames, basket_lines, event_lines, like
from lodeflow.patterns.itemsets import Baskets, itemset_table
from lodeflow.patterns.rules import rule_tables
from lodeflow.patterns.sequences import Histories, sequence_table

GapLike = str | timedelta | float


def frequent_itemsets(
    data: Any,
    *,
    basket: ColumnNames = None,
    item: str | None = None,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int | None = None,
    max_length: int | None = None,
    max_patterns: int | None = None,
) -> Any:
    """Find the sets of items that many baskets hold, most frequent first.

    Returns the columns items, length, support_count and support.
    """
    settings = MiningSettings.among(locals())
    baskets = Baskets(*basket_lines(data, basket, item))
    return like(data, itemset_table(baskets, settings))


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
    max_patterns: int | None = None,
) -> Any:
    """Find the rules "baskets with these items also hold those", highest lift first.

    Returns the columns antecedent, consequent, support_count, support, confidence, lift,
    antecedent_count and consequent_count.
    """
    settings = RuleSettings.among(locals())
    baskets = Baskets(*basket_lines(data, basket, item))
    return like(data, rule_tables(baskets, settings).rules)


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
    max_patterns: int | None = None,
) -> Any:
    """Find what many entities do in the same order, most frequent first.

    Gaps are durations such as "30d" for timestamps, and numbers for numeric time. Returns the
    columns pattern, length (items), size (elements), support_count and support.
    """
    settings = SequenceSettings.among(locals())
    histories = Histories(*event_lines(data, entity, time, item))
    return like(data, sequence_table(histories, settings))
