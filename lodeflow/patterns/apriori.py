"""Level-wise Apriori, which needs only one partition in memory at a time."""

from functools import partial

import numpy as np

from lodeflow.arrays import Int32s
from lodeflow.patterns import baskets, levelwise
from lodeflow.patterns.baskets import Baskets
from lodeflow.patterns.dataset import Dataset, Vocabulary
from lodeflow.patterns.levelwise import Candidates, Level
from lodeflow.patterns.search import Quota


def apriori(
    data: Dataset[Baskets], vocabulary: Vocabulary, quota: Quota
) -> tuple[Int32s, list[Level]]:
    # What is too much for one partition alone is refused at once, and not levels later.
    data.first().mine(vocabulary, len(vocabulary.items), quota)

    def propose(frequent: Int32s) -> Candidates:
        if frequent.shape[1] == 1:
            return _pairs(data, vocabulary, quota)
        joined = _join(frequent, quota)
        survivors = _prune(joined, frequent)
        return Candidates(survivors, len(joined), len(joined) - len(survivors))

    count = partial(baskets.count, data, vocabulary)
    return levelwise.climb(vocabulary.counts, data.item_count, propose, count, quota, "itemsets")


def _pairs(data: Dataset[Baskets], vocabulary: Vocabulary, quota: Quota) -> Candidates:
    """Any two frequent items join. Listing them all would be quadratic, so the data proposes."""
    items = len(vocabulary.items)
    proposals = data.map(partial(_local_pairs, vocabulary, quota, data.population))
    related = np.count_nonzero(vocabulary.ancestors >= 0)
    pairs = levelwise.distinct_pairs(proposals, quota)
    return Candidates(pairs, items * (items - 1) // 2, int(related))


def _local_pairs(vocabulary: Vocabulary, quota: Quota, population: int, part: Baskets) -> Int32s:
    share = levelwise.share_of(quota, part.population, population)
    return levelwise.pairs_in(part.mine(vocabulary, len(vocabulary.items), share))


def _join(frequent: Int32s, quota: Quota) -> Int32s:
    """Two itemsets that differ only in their last item."""
    one, other = levelwise.matching_pairs(frequent[:, :-1], frequent[:, :-1], quota)
    in_order = frequent[one, -1] < frequent[other, -1]
    return np.column_stack([frequent[one[in_order]], frequent[other[in_order], -1]])


def _prune(candidates: Int32s, frequent: Int32s) -> Int32s:
    """The Apriori property: every subset of a frequent itemset is frequent."""
    is_frequent = levelwise.is_among(frequent)
    for left_out in range(candidates.shape[1] - 2):
        candidates = candidates[is_frequent(np.delete(candidates, left_out, axis=1))]
    return candidates
