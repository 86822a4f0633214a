"""Which rules matter: beyond basket size, beyond chance, beyond simpler rules, and later on."""

import math
from functools import partial

import numpy as np
import polars as pl

from lodeflow import progress
from lodeflow.arrays import Bools, Int32s
from lodeflow.config.mining import RuleSettings
from lodeflow.patterns import baskets, lattice, search, significance, trie
from lodeflow.patterns.baskets import Baskets
from lodeflow.patterns.dataset import Dataset
from lodeflow.patterns.expectation import expected_counts
from lodeflow.patterns.grouping import MONEY_UNITS
from lodeflow.patterns.lists import Lists
from lodeflow.patterns.rules import (
    LEFT,
    RIGHT,
    RULES_IN_A_PIECE,
    WHOLE,
    Rules,
    counted_trie,
    subsets,
)

# Bands are not quite even in size, which on very large data would be significant by itself.
LEAST_ADJUSTED_LIFT = 1.1


def assess(
    rules: Rules, data: Dataset[Baskets], settings: RuleSettings, later: Dataset[Baskets] | None
) -> pl.DataFrame:
    """Further columns for `rules`, in their order. `later` has baskets that were not mined."""
    progress.report("assessing rules")
    nodes, vocabulary, splits = rules.itemsets.nodes, rules.itemsets.vocabulary, rules.splits
    both, left, right = (rules.counts(side).astype(np.int64) for side in (WHOLE, LEFT, RIGHT))
    sides = trie.marked(nodes, splits[:, LEFT]) | trie.marked(nodes, splits[:, RIGHT])
    sides |= nodes[:, trie.DEPTH] == 1
    has_amounts = data.first().has_amounts
    priced = trie.marked(nodes, splits[:, WHOLE]) if has_amounts else None
    tally = baskets.tally(data, vocabulary, nodes, sides, by_band=True, priced=priced)

    expected = expected_counts(rules, tally)
    # The count is a sum of hypergeometric ones, whose upper tail this binomial's bounds.
    trials = np.minimum(left, right)
    log_p = significance.log_binomial_tails(both, trials, expected / trials)
    items = len(vocabulary.items)
    q = significance.q_values(
        log_p,
        nodes[:, trie.DEPTH].take(splits[:, WHOLE]),
        min(rules.itemsets.quota.max_length, items),
        partial(_log_possible_rules, items, settings.max_consequent),
    )
    adjusted_lift, is_redundant = both / expected, _redundant(rules, data)

    is_best = (
        (q <= significance.SIGNIFICANT) & (adjusted_lift >= LEAST_ADJUSTED_LIFT) & ~is_redundant
    )
    best = np.flatnonzero(is_best)
    best = best[np.lexsort([-both[best] / left[best], log_p[best].round(6)])]
    nothing = pl.repeat(None, len(splits), dtype=pl.Float64, eager=True)
    table = {
        "adjusted_lift": adjusted_lift,
        "p_value": np.exp(log_p),
        "q_value": q,
        "is_redundant": is_redundant,
        "rank": nothing.cast(pl.Int64).scatter(best, np.arange(1, len(best) + 1)),
        "revenue": nothing
        if tally.revenue is None
        else tally.revenue[splits[:, WHOLE]] / MONEY_UNITS,
        "missed_count": left - both,
        "holdout_confidence": nothing,
        "holdout_lift": nothing,
    }
    return pl.DataFrame(table | (_held_out(rules, later) if later else {}))


def _log_possible_rules(items: int, max_consequent: int | None, length: int) -> float:
    sizes = range(1, min(max_consequent or length, length - 1) + 1)
    return math.log(math.comb(items, length) * sum(math.comb(length, size) for size in sizes))


def _redundant(rules: Rules, data: Dataset[Baskets]) -> Bools:
    found = rules.itemsets
    verdicts = _judge(rules.links, rules.splits)
    # A trie of closed or required itemsets lacks subsets. The nearest ones mostly settle it.
    for most_dropped in (1, rules.links.deepest):
        if not len(unknown := np.flatnonzero(verdicts == lattice.UNKNOWN)):
            break
        sides = [
            trie.lists_of(found.nodes, rules.splits[unknown, side]) for side in (WHOLE, LEFT, RIGHT)
        ]
        smaller = subsets(Lists.joined(*sides[:RIGHT]).distinct(), most_dropped, found.quota)
        nodes, places = counted_trie(data, found, *sides, *smaller)
        verdicts[unknown] = _judge(
            lattice.link(nodes), np.column_stack(places[:3]).astype(np.int32)
        )
    return np.asarray(verdicts == lattice.REDUNDANT)


def _judge(links: lattice.Links, splits: Int32s) -> Int32s:
    verdicts = np.empty(len(splits), np.int32)
    with search.halt_flag() as halt:
        search.for_each(
            lambda piece: lattice.judge_redundancy(
                links, splits[slice(*piece)], verdicts[slice(*piece)], links.work(), halt
            ),
            search.pieces_of(len(splits), RULES_IN_A_PIECE),
        )
    return verdicts


def _held_out(rules: Rules, later: Dataset[Baskets]) -> dict[str, pl.Series]:
    nodes = rules.itemsets.nodes
    tally = baskets.tally(later, rules.itemsets.vocabulary, nodes, trie.marked(nodes, rules.splits))
    both, left, right = map(pl.Series, tally.counts[tally.rows[rules.splits.T], 0].astype(np.int64))
    return {
        "holdout_confidence": (both / left).fill_nan(None),
        "holdout_lift": (both * later.population / (left * right)).fill_nan(None),
    }
