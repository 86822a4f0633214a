"""What can be asked of a timeline: its frequent patterns, and the matches of given ones."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from lodeflow.config.mining import LARGEST_COUNT
from lodeflow.errors import BudgetError
from lodeflow.patterns import lattice, search
from lodeflow.patterns import plain_sequence_kernel as plain
from lodeflow.patterns import sequence_kernel as kernel
from lodeflow.patterns.arrays import Int32s
from lodeflow.patterns.dataset import Vocabulary
from lodeflow.patterns.search import Output, Request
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
        self._joins = len(timeline.items) > len(self._moments) or not self._is_next(
            timeline.past_window
        )
        has_max_gap = not np.array_equal(timeline.past_max_gap[self._firsts], self._ends)
        self._earliest_suffices = not (self._joins or has_max_gap)

    def mine(self, request: Request, max_size: int) -> Int32s:
        """The trie of the frequent patterns."""
        is_plain = self._earliest_suffices and self._is_next(self._timeline.after_min_gap)
        limits = self._limits(request.min_count, request.max_length, max_size)
        if is_plain and np.all(
            np.diff((root := self._whole_sequences()).starts) >= request.min_count
        ):
            longest = min(request.max_length, max_size)

            def mine_piece(piece: tuple[int, int], out: Output) -> int:
                return _checked(plain.mine_branches(root, piece, request.min_count, longest, out))

            first_items = self._item_count
        else:
            roots = self._roots(Wish(-1, request.min_count, NONE, True))

            def mine_piece(piece: tuple[int, int], out: Output) -> int:
                return _checked(kernel.mine_branches(self._timeline, roots, piece, limits, out))

            first_items = len(roots[1].items)
        pieces = search.pieces_of(first_items)
        return search.collect(
            "sequences", mine_piece, pieces, request, is_past=partial(self._is_past, limits)
        )

    def add_matches(self, links: lattice.Links, findings: Findings) -> None:
        """Add to `findings` the entities that contain each pattern of a trie."""
        first_items = links.child_tokens[: links.starts[1]]
        roots = self._roots(Wish(-1, 1, first_items, True))
        limits = self._limits(1, LARGEST_COUNT, LARGEST_COUNT)
        # Without joins a match stands for a whole range of starts, in which items do not coincide.
        if np.any(links.child_tokens >= self._item_count) and self._earliest_suffices:
            limits = limits._replace(earliest_suffices=False)
            roots = self._roots(Wish(-1, 1, first_items, True), as_ranges=False)
        with search.halt_flag() as halt:
            search.for_each(
                lambda piece: kernel.count_branches(
                    self._timeline, roots, piece, limits, (links, findings, halt)
                ),
                search.pieces_of(len(first_items)),
            )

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
            min_count, max_length, max_size, self._ancestors, self._joins, self._earliest_suffices
        )

    def _whole_sequences(self) -> plain.Suffixes:
        return plain.whole_sequences(self._timeline.items, self._ends, self._item_count)

    def _openings(self, *, as_ranges: bool) -> Int32s:
        """The empty matches of a first element."""
        if as_ranges:
            return np.column_stack([self._firsts, self._firsts, self._ends.astype(np.int32)])
        return np.column_stack([self._moments, self._moments, self._timeline.past_window])

    def _roots(self, wish: Wish, *, as_ranges: bool = True) -> tuple[Int32s, Extensions]:
        matches = self._openings(as_ranges=as_ranges and self._earliest_suffices)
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
            _Family(*self._roots(Wish(-1, limits.min_count, NONE, True)), weight=1.0, size=1)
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
                    opened = kernel.open_element(self._timeline, matches, limits.earliest_suffices)
                    ways.append((opened, -1, family.size + 1))
                for base, floor, size in ways:
                    found = kernel.extend(
                        self._timeline, base, Wish(floor, limits.min_count, NONE, True), tally
                    )
                    families.append(_Family(base, found, weight, size))
        return total > most


def _checked(written: int) -> int:
    if written == kernel.TOO_LONG:
        raise BudgetError(f"Some patterns have more than {kernel.LONGEST} items.")
    return written
