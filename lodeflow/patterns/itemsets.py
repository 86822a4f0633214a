"""Frequent itemsets."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow import threads
from lodeflow.config.mining import MiningSettings
from lodeflow.patterns import search, trie
from lodeflow.patterns.arrays import Int32s
from lodeflow.patterns.encoding import encode, encode_ids, frequent_in_order
from lodeflow.patterns.grouping import group_distinct, invert
from lodeflow.patterns.itemset_kernel import Limits, Projection, locate, mine_branches


class Itemsets(NamedTuple):
    """A trie in which siblings, and the items along a path, stand in rising order of token."""

    nodes: Int32s
    items: pl.Series  # the frequent items, sorted
    item_of_token: Int32s
    population: int

    def tabulate(self) -> tuple[pl.DataFrame, Int32s]:
        """The `itemsets` table, most frequent first, and each node's row in it."""
        layout = trie.lay_out(self.nodes)
        codes = trie.spell(self.nodes, layout, self.item_of_token, as_sets=True)
        columns = {
            "items": trie.nest(trie.item_values(self.items, codes), layout.offsets),
            "length": pl.Series(layout.lengths),
            **trie.support_columns(layout.counts, self.population),
        }
        return pl.DataFrame(columns), layout.row_of_node


class Baskets:
    """Purchase lines, ready to be mined at any threshold."""

    def __init__(self, basket: pl.Series, item: pl.Series, population: int | None = None) -> None:
        """`population` is what support divides by, if that is more than the baskets here."""
        encoding_items = threads.pool().submit(encode, item)
        basket_codes, ids = encode_ids(basket)
        item_codes, self._items = encoding_items.result()
        self._basket_count = len(ids)
        self._baskets_of_item = group_distinct(item_codes, basket_codes, len(self._items), len(ids))
        self.population = len(ids) if population is None else population

    def mine(self, min_count: int, settings: MiningSettings) -> Itemsets:
        """Find every itemset that at least `min_count` baskets hold."""
        counts = np.diff(self._baskets_of_item.starts)
        codes, items = frequent_in_order(self._items, counts, min_count)
        # Rarest item first: its projection is the smallest, so the local bitsets stay in cache.
        item_of_token = np.argsort(counts[codes], kind="stable").astype(np.int32)
        codes = codes[item_of_token]
        baskets = Projection(
            entries=invert(self._baskets_of_item, codes, self._basket_count, 1).members,
            tokens=np.arange(len(codes), dtype=np.int32),
            counts=counts[codes].astype(np.int32),
        )
        located = locate(baskets)
        limits = Limits(min_count, search.length_limit(settings))
        nodes = search.collect(
            "itemsets",
            lambda piece, out: mine_branches(baskets, located, piece, limits, out),
            threads.split(len(codes), search.PIECES_PER_THREAD),
            search.budget(settings),
        )
        return Itemsets(nodes, items, item_of_token, self.population)


def itemset_table(baskets: Baskets, settings: MiningSettings) -> pl.DataFrame:
    """The frequent itemsets, most frequent first."""

    def counts_at(min_count: int) -> Int32s:
        return baskets.mine(min_count, settings).nodes[:, trie.COUNT]

    min_count = search.threshold(settings, baskets.population, counts_at)
    return baskets.mine(min_count, settings).tabulate()[0]
