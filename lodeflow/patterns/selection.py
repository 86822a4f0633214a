"""Which of the mined patterns are results. Itemsets and sequences share this."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Int32s
from lodeflow.config.mining import LARGEST_COUNT, MiningSettings
from lodeflow.patterns import lattice, trie
from lodeflow.patterns.dataset import Vocabulary
from lodeflow.patterns.levelwise import Level
from lodeflow.patterns.search import Quota


class Patterns(NamedTuple):
    """A trie whose siblings stand in order of token, and the results among its nodes."""

    nodes: Int32s
    chosen: Bools
    vocabulary: Vocabulary
    quota: Quota
    levels: list[Level]  # of the level-wise method
    has_subsets: bool = True  # every subset of a result is there, with its count

    def counts(self) -> Int32s:
        return self.nodes[self.chosen, trie.COUNT]


def with_one_more(limit: int, settings: MiningSettings) -> int:
    """Whether a pattern is closed or maximal shows only in the longer ones."""
    return min(limit + (settings.target != "all"), LARGEST_COUNT)


def choose(
    nodes: Int32s,
    vocabulary: Vocabulary,
    settings: MiningSettings,
    quota: Quota,
    *,
    has_all: bool,
) -> Bools:
    """The patterns of the wanted length, items and, if the trie `has_all` frequent ones, target."""
    depths = nodes[:, trie.DEPTH]
    chosen = np.ones(len(nodes), np.bool_) if has_all else nodes[:, trie.COUNT] > 0
    if settings.min_length > 1 or settings.target != "all":
        chosen &= (depths >= settings.min_length) & (depths <= quota.max_length)
    if settings.require_items:
        chosen &= trie.count_tokens(nodes, np.tile(vocabulary.marks(settings.require_items), 2)) > 0
    if has_all and settings.target != "all":
        links = lattice.link(nodes)
        chosen &= ~lattice.extendable(links, len(vocabulary.items), settings.target == "closed")
    return chosen
