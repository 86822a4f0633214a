"""Frequent itemsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from lodeflow.arrays import Bools, Int32s
from lodeflow.config.mining import MiningSettings
from lodeflow.patterns import search, trie
from lodeflow.patterns.apriori import apriori
from lodeflow.patterns.baskets import Baskets
from lodeflow.patterns.cells import Columns, from_cells, nest, to_cells
from lodeflow.patterns.dataset import Dataset, Vocabulary
from lodeflow.patterns.search import Quota
from lodeflow.patterns.selection import Patterns, choose, with_one_more


def find_itemsets(data: Dataset[Baskets], settings: MiningSettings) -> Patterns:
    def attempt(quota: Quota) -> Patterns:
        return mine(data, settings, quota, settings.require_items)

    return search.solve(settings, data.population, attempt, Patterns.counts)


def mine(
    data: Dataset[Baskets], settings: MiningSettings, quota: Quota, required: Sequence[Any]
) -> Patterns:
    """The itemsets that have one of the `required` items, if any are given."""
    vocabulary = data.vocabulary(quota.min_count, settings.ban_items)
    # Rarest item first: its projection is the smallest, so the local bitsets stay in cache. But
    # required items come before all, so that only their branches need a search.
    is_optional = ~vocabulary.marks(required)
    vocabulary = vocabulary.reordered(np.lexsort([vocabulary.counts, is_optional]))
    roots = int(np.count_nonzero(~is_optional)) if required else len(vocabulary.items)

    if not (baskets := data.in_memory(settings)):
        longer = quota._replace(max_length=with_one_more(quota.max_length, settings))
        nodes, levels = apriori(data, vocabulary, longer)
        chosen = choose(nodes, vocabulary, settings, quota, has_all=True)
        chosen &= trie.count_tokens(nodes, np.arange(len(vocabulary.items)) < roots) > 0
        return Patterns(nodes, chosen, vocabulary, quota, levels)
    if settings.target == "all":
        nodes = baskets.mine(vocabulary, roots, quota)
    else:
        paths = baskets.mine_closed(vocabulary, roots, quota, maximal=settings.target == "maximal")
        lists, table = trie.as_lists(paths, paths[:, trie.COUNT] > 0, as_sets=True)
        nodes, node_of_list = lists.as_trie()
        nodes[node_of_list, trie.COUNT] = table.counts
    is_all = settings.target == "all"
    chosen = choose(nodes, vocabulary, settings, quota, has_all=is_all)
    return Patterns(nodes, chosen, vocabulary, quota, [], is_all and not required)


def itemset_columns(found: Patterns, population: int) -> Columns:
    """The chosen itemsets, most frequent first."""
    table, items = spell(found.nodes, found.chosen, found.vocabulary)
    return {
        "items": nest(from_cells(table.cells, items), table.offsets),
        "length": table.lengths,
        **trie.support_columns(table.counts, population),
    }


def spell(nodes: Int32s, chosen: Bools, vocabulary: Vocabulary) -> tuple[trie.Table, pl.Series]:
    """The chosen itemsets as sorted cells, and the items for `from_cells`."""
    items = vocabulary.items[np.argsort(vocabulary.ranks)]
    spelling = trie.Spelling(vocabulary.ranks, to_cells(items), as_sets=True)
    return trie.tabulate(nodes, chosen, spelling), items
