"""What can be asked of a timeline: its frequent patterns, and the matches of given ones."""

import time
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Int32s
from lodeflow.config.mining import LARGEST_COUNT
from lodeflow.errors import BudgetError
from lodeflow.patterns import bitmaps, lattice, search
from lodeflow.patterns import plain_sequence_kernel as plain
from lodeflow.patterns import sequence_kernel as kernel
from lodeflow.patterns.dataset import Vocabulary
from lodeflow.patterns.search import Output, Quota
from lodeflow.patterns.sequence_kernel import Extensions, Findings, Timeline, Wish

SAMPLE = 16
SAMPLE_SECONDS = 10
NONE = np.empty(0, np.int32)


class _Family(NamedTuple):
    """The extensions of one kind of a sampled pattern."""

    matches: Int32s
    found: Extensions
    weight: float  # how many patterns each extension stands for
    size: int


class Matcher:
    def __init__(self, timeline: Timeline, vocabulary: Vocabulary) -> None:
        self._timeline, self._ancestors = timeline, vocabulary.ancestors
        self._item_count = len(vocabulary.items)
        self._moments = np.arange(len(timeline.entity), dtype=np.int32)
        self._firsts = self._moments[np.diff(timeline.entity, prepend=np.int32(-1)) != 0]
        self._ends = np.append(self._firsts, len(self._moments))[1:]
        self._has_window = not self._is_next(timeline.past_window)
        self._joins = len(timeline.items) > len(self._moments) or self._has_window
        self._has_max_gap = not np.array_equal(timeline.past_max_gap[self._firsts], self._ends)

    def mine(self, quota: Quota, max_size: int) -> Int32s:
        """The trie of the frequent patterns."""
        limits = self._limits(quota.min_count, quota.max_length, max_size)
        first_items, mine_piece = self._miner(limits)

        def checked(piece: tuple[int, int], out: Output) -> int:
            if (written := mine_piece(piece, out)) == kernel.TOO_LONG:
                raise BudgetError(f"Some patterns have more than {kernel.LONGEST} items.")
            return written

        pieces, is_past = search.pieces_of(first_items), partial(self._is_past, limits)
        return search.collect("sequences", checked, pieces, quota, is_past=is_past)

    def add_matches(self, links: lattice.Links, findings: Findings) -> None:
        """Add to `findings` the entities that contain each pattern of a trie."""
        first_items = links.child_tokens[: links.starts[1]]
        joins = self._joins or bool(np.any(links.child_tokens >= self._item_count))
        limits = self._limits(1, LARGEST_COUNT, LARGEST_COUNT)._replace(joins=joins)
        with search.halt_flag() as halt:
            guide = links, findings, halt
            if self._bitmaps:
                count = partial(self._bitmaps.count, limits, guide)
            else:
                roots = self._roots(Wish(-1, 1, first_items, True), limits)
                count = partial(kernel.count_branches, self._timeline, roots, limits, guide)
            search.for_each(count, search.pieces_of(len(first_items)))

    def entities_with(self, pattern: Sequence[Sequence[int]]) -> Int32s:
        """The entities that contain one pattern, given as elements of tokens."""
        matches, tally = self._openings(as_ranges=False), kernel.new_tally(self._item_count)
        for place, element in enumerate(pattern):
            matches = kernel.open_element(self._timeline, matches, False) if place else matches
            for item in element:
                found = kernel.extend(
                    self._timeline, matches, Wish(-1, 1, np.array([item], np.int32), True), tally
                )
                matches = self._grown(matches, found, 0)
        return np.unique(self._timeline.entity[matches[:, kernel.FIRST]])

    def _is_next(self, moments: Int32s) -> bool:
        return np.array_equal(moments, self._moments + 1)

    def _limits(self, min_count: int, max_length: int, max_size: int) -> kernel.Limits:
        return kernel.Limits(
            min_count, max_length, max_size, self._ancestors, self._joins, self._has_max_gap
        )

    @cached_property
    def _bitmaps(self) -> bitmaps.Bitmaps | None:
        timeline, items = self._timeline, self._item_count
        if self._has_window or not bitmaps.are_worthwhile(timeline, len(self._firsts), items):
            return None
        return bitmaps.Bitmaps(timeline, self._firsts, items)

    def _miner(self, limits: kernel.Limits) -> tuple[int, search.Kernel]:
        """The number of first items, and the fastest kernel that can mine a range of them."""
        timeline = self._timeline
        if not (limits.joins or limits.has_max_gap) and self._is_next(timeline.after_min_gap):
            root = plain.whole_sequences(timeline.items, self._ends, self._item_count)
            if np.all(np.diff(root.starts) >= limits.min_count):
                longest = min(limits.max_length, limits.max_size)
                return self._item_count, partial(
                    plain.mine_branches, root, limits.min_count, longest
                )
        if self._bitmaps:
            return self._item_count, partial(self._bitmaps.mine, limits)
        roots = self._roots(Wish(-1, limits.min_count, NONE, True), limits)
        return len(roots[1].items), partial(kernel.mine_branches, timeline, roots, limits)

    def _openings(self, *, as_ranges: bool) -> Int32s:
        """The empty matches of a first element."""
        if as_ranges:
            return np.column_stack([self._firsts, self._firsts, self._ends.astype(np.int32)])
        return np.column_stack([self._moments, self._moments, self._timeline.past_window])

    def _roots(self, wish: Wish, limits: kernel.Limits) -> tuple[Int32s, Extensions]:
        matches = self._openings(as_ranges=kernel.earliest_suffices(limits))
        return matches, kernel.extend(
            self._timeline, matches, wish, kernel.new_tally(self._item_count)
        )

    def _grown(self, matches: Int32s, found: Extensions, index: int) -> Int32s:
        return kernel.grow(
            self._timeline, matches, found.hits[found.starts[index] : found.starts[index + 1]]
        )

    def _is_past(self, limits: kernel.Limits, most: int) -> bool:
        """Whether an unbiased estimate of the number of patterns passes `most`.

        A few weighted patterns stand for each length, and are drawn from the children of the last.
        """
        random, tally = np.random.default_rng(0), kernel.new_tally(self._item_count)
        families = [
            _Family(
                *self._roots(Wish(-1, limits.min_count, NONE, True), limits), weight=1.0, size=1
            )
        ]
        total, deadline = 0.0, time.monotonic() + SAMPLE_SECONDS
        for _ in range(min(limits.max_length, kernel.LONGEST)):
            children = [(family, n) for family in families for n in range(len(family.found.items))]
            weights = np.array([family.weight for family, _ in children])
            total += weights.sum()
            if total > most or not children or time.monotonic() > deadline:
                break
            # Most patterns lie below the commonest children, so the draw favours those.
            counts = np.concatenate([family.found.counts for family in families])
            odds = weights * (counts / limits.min_count) ** 3
            draws = random.multinomial(SAMPLE, odds / odds.sum())
            families = []
            for drawn in np.flatnonzero(draws):
                family, index = children[drawn]
                weight = family.weight * draws[drawn] * odds.sum() / (odds[drawn] * SAMPLE)
                matches = self._grown(family.matches, family.found, index)
                ways = [(matches, int(family.found.items[index]), family.size)] * limits.joins
                if family.size < limits.max_size:
                    opened = kernel.open_element(
                        self._timeline, matches, kernel.earliest_suffices(limits)
                    )
                    ways.append((opened, -1, family.size + 1))
                for base, floor, size in ways:
                    found = kernel.extend(
                        self._timeline, base, Wish(floor, limits.min_count, NONE, True), tally
                    )
                    families.append(_Family(base, found, weight, size))
        return total > most
