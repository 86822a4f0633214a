"""Association rules."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow import threads
from lodeflow.config.mining import LARGEST_COUNT, RuleSettings, exact
from lodeflow.patterns import search, trie
from lodeflow.patterns.arrays import Int32s
from lodeflow.patterns.itemsets import Baskets, Itemsets
from lodeflow.patterns.rule_kernel import Strength, link, split_itemsets


class RuleTables(NamedTuple):
    itemsets: pl.DataFrame
    rules: pl.DataFrame


def rule_tables(baskets: Baskets, settings: RuleSettings) -> RuleTables:
    """The strong rules, highest lift first, and the itemsets that they come from."""

    def counts_at(min_count: int) -> Int32s:
        itemsets = baskets.mine(min_count, settings)
        return itemsets.nodes[:, trie.COUNT].take(_strong_splits(itemsets, settings)[:, 0])

    itemsets = baskets.mine(search.threshold(settings, baskets.population, counts_at), settings)
    splits = _strong_splits(itemsets, settings)
    table, row_of_node = itemsets.tabulate()
    return RuleTables(table, _measure(table, row_of_node[splits], baskets.population))


def _strong_splits(itemsets: Itemsets, settings: RuleSettings) -> Int32s:
    links = link(itemsets.nodes)
    strength = Strength(
        *exact(settings.min_confidence).as_integer_ratio(), settings.max_consequent or LARGEST_COUNT
    )
    return search.collect(
        "rules",
        lambda piece, out: split_itemsets(links, piece, strength, out),
        threads.split(len(itemsets.nodes), search.PIECES_PER_THREAD),
        search.budget(settings),
    )


def _measure(itemsets: pl.DataFrame, splits: Int32s, population: int) -> pl.DataFrame:
    """`splits` holds rows of `itemsets`: each rule's whole, antecedent and consequent."""
    both, antecedent, consequent = itemsets["support_count"].to_numpy()[splits.T]
    lift = both * population / (antecedent * consequent)
    confidence = both / antecedent
    order = (
        pl.DataFrame({"lift": lift, "count": both, "confidence": confidence})
        .select(pl.arg_sort_by("lift", "count", "confidence", descending=True, maintain_order=True))
        .to_series()
        .to_numpy()
    )
    return pl.DataFrame(
        {
            "antecedent": itemsets["items"].gather(splits[order, 1].view(np.uint32)),
            "consequent": itemsets["items"].gather(splits[order, 2].view(np.uint32)),
            **trie.support_columns(both[order], population),
            "confidence": confidence[order],
            "lift": lift[order],
            "antecedent_count": antecedent[order],
            "consequent_count": consequent[order],
        }
    )
