"""Frequent itemsets."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow import threads
from lodeflow.config.mining import MiningSettings
from lodeflow.patterns import search, trie
from lodeflow.patterns.arrays import Int32s
from lodeflow.patterns.cells import from_cells, nest, to_cells
from lodeflow.patterns.encoding import encode_ids, encode_items, frequent_in_order
from lodeflow.patterns.grouping import group_distinct, invert
from lodeflow.patterns.itemset_kernel import BLOCK, Limits, find_tails, mine_branches


class Itemsets(NamedTuple):
    """A trie in which siblings, and the items along a path, stand in rising order of token."""

    nodes: Int32s
    items: pl.Series  # the frequent items, sorted
    item_of_token: Int32s
    population: int

    def tabulate(self) -> tuple[pl.DataFrame, Int32s]:
        """The `itemsets` table, most frequent first, and each node's row in it."""
        spelling = trie.Spelling(self.item_of_token, to_cells(self.items), as_sets=True)
        table = trie.tabulate(self.nodes, spelling)
        columns = {
            "items": nest(from_cells(table.cells, self.items), table.offsets),
            "length": pl.Series(table.lengths),
            **trie.support_columns(table.counts, self.population),
        }
        return pl.DataFrame(columns), table.row_of_node


class Baskets:
    """Purchase lines, ready to be mined at any threshold."""

    def __init__(self, basket: pl.Series, item: pl.Series, population: int | None = None) -> None:
        """`population` is what support divides by, if that is more than the baskets here."""
        encoding_items = threads.pool().submit(encode_items, item)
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
        baskets = invert(self._baskets_of_item, codes, self._basket_count, BLOCK)
        tails = find_tails(baskets, counts[codes].astype(np.int32))
        limits = Limits(min_count, search.length_limit(settings))
        nodes = search.collect(
            "itemsets",
            lambda piece, out: mine_branches(tails, piece, limits, out),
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
