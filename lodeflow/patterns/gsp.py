"""Level-wise GSP, which needs only one partition in memory at a time.

Patterns are rows of tokens. A token is its item, plus `items` if it joins the element before it.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lodeflow import progress
from lodeflow.arrays import Int32s, Ints
from lodeflow.patterns import lattice, levelwise
from lodeflow.patterns.dataset import Dataset, Vocabulary
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.levelwise import Candidates, Level
from lodeflow.patterns.matcher import Matcher
from lodeflow.patterns.search import Quota
from lodeflow.patterns.sequence_kernel import Findings


def gsp(
    data: Dataset[Histories],
    vocabulary: Vocabulary,
    quota: Quota,
    max_size: int,
    *,
    has_max_gap: bool,
) -> tuple[Int32s, list[Level]]:
    items = len(vocabulary.items)
    # What is too much for one partition alone is refused at once, and not levels later.
    Matcher(data.first().timeline(vocabulary), vocabulary).mine(quota, max_size)

    def propose(frequent: Int32s) -> Candidates:
        if frequent.shape[1] == 1:
            return _pairs(data, vocabulary, quota, max_size)
        joined = join(frequent, items, quota)
        allowed = joined[(joined < items).sum(axis=1) <= max_size]
        survivors = prune(allowed, frequent, items, has_max_gap=has_max_gap)
        return Candidates(survivors, len(joined), len(joined) - len(survivors))

    def counter(nodes: Int32s) -> Int32s:
        return count(data, vocabulary, nodes).astype(np.int32)

    return levelwise.climb(vocabulary.counts, data.item_count, propose, counter, quota, "sequences")


def count(
    data: Dataset[Histories],
    vocabulary: Vocabulary,
    nodes: Int32s,
    shuffle_seeds: Sequence[int | None] = (None,),
) -> Ints:
    """How many entities contain each pattern of a trie: as they are, or in all the shuffles."""
    if not len(nodes):
        return np.empty(0, np.int64)
    return data.total(partial(_count_in, vocabulary, nodes, shuffle_seeds), np.add)


def _count_in(
    vocabulary: Vocabulary, nodes: Int32s, shuffle_seeds: Sequence[int | None], part: Histories
) -> Ints:
    links, counts = lattice.link(nodes), np.zeros(len(nodes), np.int64)
    no_waits = np.full(len(nodes), -1), np.empty(0, np.int64)
    for seed in progress.track("counting", shuffle_seeds):
        findings = Findings(np.zeros(len(nodes), np.int32), *no_waits)
        Matcher(part.timeline(vocabulary, seed), vocabulary).add_matches(links, findings)
        counts += findings.counts
    return counts


def join(frequent: Int32s, items: int, quota: Quota) -> Int32s:
    """One pattern without its first item is another without its last, which it then gains."""
    one, other = levelwise.matching_pairs(_without(frequent, 0, items), frequent[:, :-1], quota)
    return np.column_stack([frequent[one], frequent[other, -1]])


def prune(candidates: Int32s, frequent: Int32s, items: int, *, has_max_gap: bool) -> Int32s:
    """A frequent pattern's contiguous subsequences are frequent; with no max_gap, all are."""
    is_frequent = levelwise.is_among(frequent)
    for place in range(1, candidates.shape[1] - 1):
        opens_gap = (candidates[:, place : place + 2] < items).all(axis=1) & has_max_gap
        candidates = candidates[opens_gap | is_frequent(_without(candidates, place, items))]
    return candidates


def _without(patterns: Int32s, place: int, items: int) -> Int32s:
    rest = np.delete(patterns, place, axis=1)
    # The item after one that opened its element now opens it.
    rest[:, place] = np.where(patterns[:, place] < items, rest[:, place] % items, rest[:, place])
    return rest


def _pairs(
    data: Dataset[Histories], vocabulary: Vocabulary, quota: Quota, max_size: int
) -> Candidates:
    """Any two frequent items join. Listing them all would be quadratic, so the data proposes."""
    items = len(vocabulary.items)
    proposals = data.map(partial(_local_pairs, vocabulary, quota, data.population, max_size))
    pruned = np.count_nonzero(vocabulary.ancestors >= 0) + items**2 * (max_size == 1)
    pairs = levelwise.distinct_pairs(proposals, quota)
    return Candidates(pairs, items**2 + items * (items - 1) // 2, int(pruned))


def _local_pairs(
    vocabulary: Vocabulary, quota: Quota, population: int, max_size: int, part: Histories
) -> Int32s:
    share = levelwise.share_of(quota, part.population, population)
    return levelwise.pairs_in(Matcher(part.timeline(vocabulary), vocabulary).mine(share, max_size))
