"""Level-wise GSP, which needs only one partition in memory at a time.

Patterns are rows of tokens. A token is its item, plus `items` if it joins the element before it.
"""

from functools import partial

import numpy as np

from lodeflow.patterns import lattice, levelwise
from lodeflow.patterns.arrays import Int32s
from lodeflow.patterns.dataset import Dataset, Vocabulary
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.levelwise import Candidates, Level
from lodeflow.patterns.matcher import Matcher
from lodeflow.patterns.search import Request
from lodeflow.patterns.sequence_kernel import Findings


def gsp(
    data: Dataset[Histories],
    vocabulary: Vocabulary,
    request: Request,
    max_size: int,
    *,
    has_max_gap: bool,
) -> tuple[Int32s, list[Level]]:
    items = len(vocabulary.items)
    # What is too much for one partition alone is refused at once, and not levels later.
    Matcher(next(iter(data)).timeline(vocabulary), vocabulary).mine(request, max_size)

    def propose(frequent: Int32s) -> Candidates:
        if frequent.shape[1] == 1:
            return _pairs(data, vocabulary, request, max_size)
        joined = join(frequent, items, request)
        allowed = joined[(joined < items).sum(axis=1) <= max_size]
        survivors = prune(allowed, frequent, items, has_max_gap=has_max_gap)
        return Candidates(survivors, len(joined), len(joined) - len(survivors))

    counter = partial(count, data, vocabulary)
    return levelwise.climb(
        vocabulary.counts, data.item_count, propose, counter, request, "sequences"
    )


def count(
    data: Dataset[Histories], vocabulary: Vocabulary, nodes: Int32s, shuffle_seed: int | None = None
) -> Int32s:
    """How many entities contain each pattern of a trie, as their events are or shuffled."""
    links = lattice.link(nodes)
    findings = Findings(
        np.zeros(len(nodes), np.int32), np.full(len(nodes), -1), np.empty(0, np.int64)
    )
    for part in data if len(nodes) else ():
        Matcher(part.timeline(vocabulary, shuffle_seed), vocabulary).add_matches(links, findings)
    return findings.counts


def join(frequent: Int32s, items: int, request: Request) -> Int32s:
    """One pattern without its first item is another without its last, which it then gains."""
    one, other = levelwise.matching_pairs(_without(frequent, 0, items), frequent[:, :-1], request)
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
    data: Dataset[Histories], vocabulary: Vocabulary, request: Request, max_size: int
) -> Candidates:
    """Any two frequent items join. Listing them all would be quadratic, so the data proposes."""
    items = len(vocabulary.items)
    tries = [
        Matcher(part.timeline(vocabulary), vocabulary).mine(
            levelwise.share_of(request, part.population, data.population), max_size
        )
        for part in data
    ]
    pruned = np.count_nonzero(vocabulary.ancestors >= 0) + items**2 * (max_size == 1)
    return Candidates(
        levelwise.local_pairs(tries), items**2 + items * (items - 1) // 2, int(pruned)
    )
