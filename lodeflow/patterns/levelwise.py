"""The level-wise method of Apriori and GSP: join, prune, count, and again with one more item."""

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

import numpy as np

from lodeflow import progress, resources
from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.patterns import lattice, trie
from lodeflow.patterns.lists import Lists
from lodeflow.patterns.search import Quota

ROOM_FOR_CANDIDATES = 10_000_000
BYTES_PER_CANDIDATE = 150


class Level(NamedTuple):
    """What happened to the candidates of one length."""

    length: int
    joined: int
    pruned: int
    frequent: int


class Candidates(NamedTuple):
    rows: Int32s  # a row of tokens for each candidate that is worth counting
    joined: int
    pruned: int


def climb(
    single_counts: Ints,
    items: int,
    propose: Callable[[Int32s], Candidates],
    count: Callable[[Int32s], Int32s],
    quota: Quota,
    noun: str,
) -> tuple[Int32s, list[Level]]:
    """The trie of all frequent patterns, from the frequent ones among `items` single items.

    `propose` joins and prunes one level's patterns, and `count` takes one pass over the data.
    """
    patterns = [np.arange(len(single_counts), dtype=np.int32)[:, None]]
    counts = [single_counts.astype(np.int32)]
    levels = [Level(1, items, 0, len(single_counts))]
    while len(patterns[-1]) and len(patterns) < quota.max_length:
        progress.report(f"level {len(patterns) + 1}")
        candidates = propose(patterns[-1])
        nodes, node_of_row = Lists.of_rows(candidates.rows).as_trie()
        found = count(nodes)[node_of_row] if len(nodes) else np.empty(0, np.int32)
        patterns.append(candidates.rows[found >= quota.min_count])
        counts.append(found[found >= quota.min_count])
        levels.append(Level(len(patterns), candidates.joined, candidates.pruned, len(counts[-1])))
        quota.check(sum(map(len, counts)), noun)
    quota.check(sum(map(len, counts)), noun)
    nodes, node_of_row = Lists.joined(*map(Lists.of_rows, patterns)).as_trie()
    nodes[node_of_row, trie.COUNT] = np.concatenate(counts)
    return nodes, levels


def matching_pairs(left: Int32s, right: Int32s, quota: Quota) -> tuple[Ints, Ints]:
    """All pairs (row of `left`, row of `right`) that are equal."""
    keys = Lists.of_rows(np.concatenate([left, right])).as_trie()[1]
    order = np.argsort(keys[len(left) :], kind="stable")
    ordered, wanted = keys[len(left) :][order], keys[: len(left)]
    firsts = np.searchsorted(ordered, wanted)
    partners = np.searchsorted(ordered, wanted, "right") - firsts
    check_candidates(int(partners.sum()), quota)
    shifts = np.repeat(firsts - (np.cumsum(partners) - partners), partners)
    return np.repeat(np.arange(len(left)), partners), order[np.arange(len(shifts)) + shifts]


def check_candidates(count: int, quota: Quota) -> None:
    """Candidates take memory too, though a small `max_patterns` is not meant for them."""
    _with_room(quota).check(count, "candidates at one level")


def _with_room(quota: Quota) -> Quota:
    room = min(ROOM_FOR_CANDIDATES, resources.whole_budget() // BYTES_PER_CANDIDATE)
    return quota._replace(most=max(quota.most, room))


def is_among(patterns: Int32s) -> Callable[[Int32s], Bools]:
    """A test of which rows are among `patterns`."""
    links = lattice.link(Lists.of_rows(patterns).as_trie()[0])
    return lambda rows: lattice.find(links, Lists.of_rows(rows)) >= 0


def pairs_in(nodes: Int32s) -> Int32s:
    """A row for each pattern of two items in a trie."""
    return trie.as_lists(nodes, nodes[:, trie.DEPTH] == 2)[0].tokens.reshape(-1, 2)


def distinct_pairs(proposals: Iterable[Int32s], quota: Quota) -> Int32s:
    """All the pairs that any partition proposes."""
    known = np.empty(0, np.int64)
    for pairs in proposals:
        known = np.union1d(known, np.ascontiguousarray(pairs, np.int32).view(np.int64).ravel())
        check_candidates(len(known), quota)
    return known.view(np.int32).reshape(-1, 2)


def share_of(quota: Quota, part: int, population: int) -> Quota:
    """A quota for a partition's pairs. A frequent pair is as frequent in at least one of them."""
    least = max(1, -(-quota.min_count * part // population))
    return _with_room(quota)._replace(min_count=least, max_length=2, deadline=inf)
