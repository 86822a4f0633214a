"""One partition of baskets: its depth-first searches, and its counts of given itemsets."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow.patterns import search, trie
from lodeflow.patterns.arrays import Bools, Int32s, Int64s
from lodeflow.patterns.closed_kernel import mine_closed
from lodeflow.patterns.count_kernel import Ledger, count_branches
from lodeflow.patterns.dataset import Dataset, Partition, Vocabulary
from lodeflow.patterns.grouping import Groups, group_distinct, invert
from lodeflow.patterns.itemset_kernel import (
    BLOCK,
    Limits,
    Tails,
    find_tails,
    mine_branches,
    project,
)
from lodeflow.patterns.search import Output, Request

# The largest basket of each band. Past 8 items a band is a quarter wider than the one before.
BAND_LIMITS = np.append(np.arange(1, 9), np.ceil(8 * 1.25 ** np.arange(1, 25)))
MONEY_UNITS = 1_000_000  # money is summed in whole millionths, so that order changes no sum


class Tally(NamedTuple):
    """What is known of a trie's nodes after a pass over baskets."""

    rows: Int32s  # each node's row in `counts`, or -1
    counts: Int32s  # a column per band of basket size, or just one
    band_sizes: Int64s
    revenue: Int64s | None  # of each priced node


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

    def mine(self, vocabulary: Vocabulary, roots: int, request: Request) -> Int32s:
        """The trie of the frequent itemsets whose first token is below `roots`."""
        _, tails = self._index(self.codes_of(vocabulary.items), self._baskets_of_item)
        limits = Limits(request.min_count, request.max_length, vocabulary.ancestors)
        return search.collect(
            "itemsets",
            lambda piece, out: mine_branches(tails, piece, limits, out),
            search.pieces_of(roots),
            request,
        )

    def mine_closed(
        self, vocabulary: Vocabulary, roots: int, request: Request, *, maximal: bool
    ) -> Int32s:
        """Like `mine`, but a path's tokens are in no order, and only results have a count."""
        codes = self.codes_of(vocabulary.items)
        baskets, _ = self._index(codes, self._baskets_of_item)
        spans = np.column_stack([baskets.starts[:-1], baskets.starts[1:]]).astype(np.int32)
        starts, members = self._baskets_of_item
        limits = Limits(request.min_count, request.max_length, vocabulary.ancestors)

        def mine_piece(piece: tuple[int, int], out: Output) -> int:
            work, written = np.zeros((3, len(codes) + 1), np.int32), 0
            for token in range(*piece):
                own = spans[members[starts[codes[token]] : starts[codes[token] + 1]]]
                projection = project(baskets.members, own, token, limits, work)
                rest = Output(out.rows[written:], out.halt)
                if (more := mine_closed(projection, (token, len(own)), limits, maximal, rest)) < 0:
                    return more
                written += more
            return written

        # A result of many items needs a node for each.
        room = max(request.most, min(request.most * len(codes), 2 * search.MOST_PATTERNS))
        return search.collect("itemsets", mine_piece, search.pieces_of(roots), request, room=room)

    def add_to(self, tally: Tally, nodes: Int32s, vocabulary: Vocabulary, priced: Bools) -> None:
        codes = self.codes_of(vocabulary.items)
        place_of_basket, band_sizes = np.arange(self.population, dtype=np.int32), [self.population]
        if len(tally.band_sizes) > 1:
            place_of_basket[np.argsort(self.bands, kind="stable")] = place_of_basket.copy()
            band_sizes = np.bincount(self.bands, minlength=len(tally.band_sizes)).tolist()
        tally.band_sizes[:] += band_sizes
        starts, members = self._baskets_of_item
        baskets, tails = self._index(codes, Groups(starts, place_of_basket[members]))
        nothing = np.empty(0, np.int64)
        ledger = Ledger(
            band_ends=baskets.starts[np.cumsum(band_sizes)],
            amounts=nothing
            if tally.revenue is None
            else self._entry_amounts(codes, place_of_basket),
            rows=tally.rows,
            counts=tally.counts,
            priced=priced,
            revenue=nothing if tally.revenue is None else tally.revenue,
        )
        bounds = np.append(np.flatnonzero(nodes[:, trie.DEPTH] == 1), len(nodes))
        with search.halt_flag() as halt:
            search.for_each(
                lambda piece: count_branches(
                    tails, nodes, bounds[piece[0] : piece[1] + 1], ledger, halt
                ),
                search.pieces_of(len(bounds) - 1),
            )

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

    def _index(self, codes: Int64s, baskets_of_item: Groups) -> tuple[Groups, Tails]:
        baskets = invert(baskets_of_item, codes, self.population, BLOCK)
        return baskets, find_tails(baskets, np.diff(baskets_of_item.starts)[codes].astype(np.int32))

    def _entry_amounts(self, codes: Int64s, place_of_basket: Int32s) -> Int64s:
        """Each item's total in each basket, in the order in which `_index` lists them."""
        assert self._amounts is not None
        token_of_code = np.full(len(self.items) + 1, -1)
        token_of_code[codes] = np.arange(len(codes))
        tokens = token_of_code[self._line_items]
        lines = pl.DataFrame(
            {
                "entry": place_of_basket[self._line_baskets] * np.int64(len(codes)) + tokens,
                "units": (self._amounts.cast(pl.Float64) * MONEY_UNITS).round().cast(pl.Int64),
            }
        )
        totals = (
            lines.filter(tokens >= 0).sort("entry").group_by("entry", maintain_order=True).sum()
        )
        return totals["units"].to_numpy(writable=True)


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
    rows = np.where(wanted, np.cumsum(wanted, dtype=np.int32) - 1, -1).astype(np.int32)
    bands = 1 + max(int(part.bands.max(initial=0)) for part in data) if by_band else 1
    revenue = None if priced is None else np.zeros(np.count_nonzero(kept), np.int64)
    found = Tally(
        rows[kept],
        np.zeros((np.count_nonzero(wanted), bands), np.int32),
        np.zeros(bands, np.int64),
        revenue,
    )
    branches = nodes[kept]
    for part in data:
        part.add_to(found, branches, vocabulary, (wanted if priced is None else priced)[kept])
    if (sums := found.revenue) is not None:
        revenue = np.zeros(len(nodes), np.int64)
        revenue[kept] = sums
    return found._replace(rows=rows, revenue=revenue)


def count(data: Dataset[Baskets], vocabulary: Vocabulary, nodes: Int32s) -> Int32s:
    """How many baskets hold each itemset of a trie."""
    return tally(data, vocabulary, nodes, np.ones(len(nodes), np.bool_)).counts[:, 0]
