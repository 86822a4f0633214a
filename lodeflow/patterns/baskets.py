"""One partition of baskets: its depth-first searches, and its counts of given itemsets."""

from functools import cached_property
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.patterns import search, trie
from lodeflow.patterns.closed_kernel import mine_closed
from lodeflow.patterns.count_kernel import Ledger, count_branches
from lodeflow.patterns.dataset import Dataset, Partition, Vocabulary
from lodeflow.patterns.grouping import Groups, group_distinct, invert, invert_values, totals_of
from lodeflow.patterns.itemset_kernel import (
    BLOCK,
    Limits,
    Tails,
    find_tails,
    mine_branches,
)
from lodeflow.patterns.search import Quota

# The largest basket of each band. Past 8 items a band is a quarter wider than the one before.
BAND_LIMITS = np.append(np.arange(1, 9), np.ceil(8 * 1.25 ** np.arange(1, 25)))


class Tally(NamedTuple):
    """What is known of a trie's nodes after a pass over baskets."""

    rows: Int32s  # each node's row in `counts`, or -1
    counts: Int32s  # a column per band of basket size, or just one
    band_sizes: Ints
    revenue: Ints | None  # of each priced node


class Baskets(Partition):
    def __init__(self, purchases: pl.DataFrame, taxonomy: pl.DataFrame | None = None) -> None:
        """From the columns basket, item and perhaps amount, which is the line's total."""
        (baskets, ids), self._line_items, lines = self._encode(
            purchases["basket"], purchases["item"], taxonomy
        )
        amount = purchases.get_column("amount", default=None)
        self.population, self.has_amounts = len(ids), amount is not None
        self._line_baskets = baskets[lines]
        self._amounts = (
            amount if amount is None or isinstance(lines, slice) else amount.gather(lines)
        )
        self._baskets_of_item = self._group(slice(None))
        self.counts = np.diff(self._baskets_of_item.starts)[:-1]

    def mine(self, vocabulary: Vocabulary, roots: int, quota: Quota) -> Int32s:
        """The trie of the frequent itemsets whose first token is below `roots`."""
        _, tails = self._index(self.codes_of(vocabulary.items), self._baskets_of_item)
        limits = Limits(quota.min_count, quota.max_length, vocabulary.ancestors)
        return search.collect(
            "itemsets",
            lambda piece, out: mine_branches(tails, piece, limits, out),
            search.pieces_of(roots),
            quota,
        )

    def mine_closed(
        self, vocabulary: Vocabulary, roots: int, quota: Quota, *, maximal: bool
    ) -> Int32s:
        """Like `mine`, but a path's tokens are in no order, and only results have a count."""
        codes = self.codes_of(vocabulary.items)
        baskets = invert(self._baskets_of_item, codes, self.population, BLOCK)
        index = baskets, self._baskets_of_item, codes
        limits = Limits(quota.min_count, quota.max_length, vocabulary.ancestors)
        # A result of many items needs a node for each.
        room = max(quota.most, min(quota.most * len(codes), 2 * search.MOST_PATTERNS))
        return search.collect(
            "itemsets",
            lambda piece, out: mine_closed(index, piece, limits, maximal, out),
            search.pieces_of(roots),
            quota,
            room=room,
        )

    def tally(
        self,
        vocabulary: Vocabulary,
        nodes: Int32s,
        wanted: Bools,
        priced: Bools | None,
        by_band: bool,
    ) -> Tally:
        codes, nothing = self.codes_of(vocabulary.items), np.empty(0, np.int64)
        place_of_basket, band_sizes = np.arange(self.population, dtype=np.int32), [self.population]
        bands = 1 + int(self.bands.max(initial=0)) if by_band else 1
        if bands > 1:
            place_of_basket[np.argsort(self.bands, kind="stable")] = place_of_basket.copy()
            band_sizes = np.bincount(self.bands, minlength=bands).tolist()
        starts, members = self._baskets_of_item
        by_item = Groups(starts, place_of_basket[members])
        baskets, tails = self._index(codes, by_item)
        ledger = Ledger(
            band_ends=baskets.starts[np.cumsum(band_sizes)],
            amounts=nothing
            if priced is None
            else invert_values(by_item, self._totals, codes, baskets.starts.copy()),
            rows=_rows(wanted),
            counts=np.zeros((np.count_nonzero(wanted), bands), np.int32),
            priced=wanted if priced is None else priced,
            revenue=nothing if priced is None else np.zeros(len(nodes), np.int64),
        )
        bounds = np.append(np.flatnonzero(nodes[:, trie.DEPTH] == 1), len(nodes))
        with search.halt_flag() as halt:
            search.for_each(
                lambda piece: count_branches(
                    tails, nodes, bounds[piece[0] : piece[1] + 1], ledger, halt
                ),
                search.pieces_of(len(bounds) - 1),
            )
        revenue = None if priced is None else ledger.revenue
        return Tally(ledger.rows, ledger.counts, np.array(band_sizes, np.int64), revenue)

    def __getstate__(self) -> dict[str, Any]:
        """All that later passes need, which is less than half of what the lines take."""
        derived = {"bands": self.bands} | ({"_totals": self._totals} if self.has_amounts else {})
        return vars(self) | derived | dict.fromkeys(["_line_items", "_line_baskets", "_amounts"])

    @cached_property
    def bands(self) -> np.ndarray:
        """Each basket's band of size."""
        is_own = self._own_items == len(self._line_items)
        groups = self._baskets_of_item if is_own else self._group(slice(self._own_items))
        sizes = np.bincount(groups.members, minlength=self.population)
        return np.searchsorted(BAND_LIMITS, np.arange(sizes.max(initial=0) + 1)).astype(np.uint8)[
            sizes
        ]

    def _group(self, lines: slice) -> Groups:
        items, baskets = self._line_items[lines], self._line_baskets[lines]
        return group_distinct(items, baskets, len(self.items) + 1, self.population)

    def _index(self, codes: Ints, baskets_of_item: Groups) -> tuple[Groups, Tails]:
        baskets = invert(baskets_of_item, codes, self.population, BLOCK)
        return baskets, find_tails(baskets, np.diff(baskets_of_item.starts)[codes].astype(np.int32))

    @cached_property
    def _totals(self) -> Ints:
        """The money for each item in each basket, in the order of `_baskets_of_item`."""
        assert self._amounts is not None
        amounts = self._amounts.cast(pl.Float64).fill_null(0).to_numpy()
        amounts.flags.writeable = False  # or each kind would be compiled for
        numbers = np.arange(len(amounts), dtype=np.int32)
        lines = group_distinct(self._line_items, numbers, len(self.items) + 1, len(amounts))
        return totals_of(self._baskets_of_item, lines, self._line_baskets, amounts, self.population)


def tally(
    data: Dataset[Baskets],
    vocabulary: Vocabulary,
    nodes: Int32s,
    wanted: Bools,
    *,
    by_band: bool = False,
    priced: Bools | None = None,
) -> Tally:
    """Count the `wanted` itemsets in one pass, and sum the revenue of the `priced`."""
    kept = trie.with_prefixes(nodes, wanted if priced is None else wanted | priced)
    question = nodes[kept], wanted[kept], None if priced is None else priced[kept], by_band
    found: Tally = data.total(methodcaller("tally", vocabulary, *question), _added)
    revenue = None
    if found.revenue is not None:
        revenue = np.zeros(len(nodes), np.int64)
        revenue[kept] = found.revenue
    return found._replace(rows=_rows(wanted), revenue=revenue)


def _rows(wanted: Bools) -> Int32s:
    return np.where(wanted, np.cumsum(wanted, dtype=np.int32) - 1, -1).astype(np.int32)


def _added(total: Tally, more: Tally) -> Tally:
    """The one with larger baskets has more bands, and takes the other in."""
    more, total = sorted([more, total], key=lambda tally: len(tally.band_sizes))
    bands = len(more.band_sizes)
    counts, sizes = total.counts.copy(), total.band_sizes.copy()
    counts[:, :bands] += more.counts
    sizes[:bands] += more.band_sizes
    revenue = (
        None if total.revenue is None or more.revenue is None else total.revenue + more.revenue
    )
    return Tally(total.rows, counts, sizes, revenue)


def count(data: Dataset[Baskets], vocabulary: Vocabulary, nodes: Int32s) -> Int32s:
    """How many baskets hold each itemset of a trie."""
    return tally(data, vocabulary, nodes, np.ones(len(nodes), np.bool_)).counts[:, 0]
