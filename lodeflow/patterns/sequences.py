"""Sequential patterns."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lodeflow.arrays import Int32s
from lodeflow.config.mining import LARGEST_COUNT, SequenceSettings
from lodeflow.errors import ConfigError
from lodeflow.patterns import search, trie
from lodeflow.patterns.cells import nest
from lodeflow.patterns.dataset import Dataset, Vocabulary
from lodeflow.patterns.gsp import gsp
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.levelwise import Level
from lodeflow.patterns.matcher import Matcher
from lodeflow.patterns.search import Quota
from lodeflow.patterns.selection import Patterns, choose, with_one_more


def find_sequences(
    data: Dataset[Histories],
    settings: SequenceSettings,
    counts_of: Callable[[Patterns], Int32s] = Patterns.counts,
) -> Patterns:
    """`counts_of` gives the counts of the results of which `top_k` are wanted."""
    max_size = settings.max_size or LARGEST_COUNT

    def attempt(quota: Quota) -> Patterns:
        vocabulary = data.vocabulary(quota.min_count, settings.ban_items)
        longer = quota._replace(max_length=with_one_more(quota.max_length, settings))
        larger = with_one_more(max_size, settings)
        levels: list[Level] = []
        if histories := data.in_memory(settings):
            nodes = Matcher(histories.timeline(vocabulary), vocabulary).mine(longer, larger)
        else:
            nodes, levels = gsp(
                data, vocabulary, longer, larger, has_max_gap=settings.max_gap is not None
            )
        chosen = choose(nodes, vocabulary, settings, quota, has_all=True)
        if settings.min_size > 1 or larger > max_size:
            sizes = element_counts(nodes, len(vocabulary.items))
            chosen &= (sizes >= settings.min_size) & (sizes <= max_size)
        return Patterns(nodes, chosen, vocabulary, quota, levels)

    return search.solve(settings, data.population, attempt, counts_of)


def element_counts(nodes: Int32s, items: int) -> Int32s:
    return trie.count_tokens(nodes, np.arange(2 * items) < items)


def sequence_table(
    found: Patterns, population: int, more: pl.DataFrame | None = None
) -> pl.DataFrame:
    """The chosen patterns, most frequent first. `more` has further columns, a row per node."""
    items = found.vocabulary.items
    (offsets, tokens), table = trie.as_lists(found.nodes, found.chosen)
    joins = tokens >= len(items)
    element_offsets = np.append(np.flatnonzero(~joins), len(tokens))
    pattern_offsets = np.searchsorted(element_offsets, offsets) if joins.any() else offsets
    elements = nest(items.gather(tokens - joins * np.int32(len(items))), element_offsets)
    columns = pl.DataFrame(
        {
            "pattern": nest(elements, pattern_offsets),
            "length": table.lengths,
            "size": np.diff(pattern_offsets).astype(np.int32),
            **trie.support_columns(table.counts, population),
        }
    )
    if more is None:
        return columns
    return columns.hstack(more.filter(found.chosen)[np.argsort(table.row_of_node[found.chosen])])


def entities_with(
    data: Dataset[Histories], pattern: Sequence[Sequence[Any]], *, pending: bool
) -> pl.Series:
    """The entities that contain a pattern or, if `pending`, all but its last element."""
    if len(pattern) <= pending or not all(map(len, pattern)):
        raise ConfigError(
            f"pattern: give at least {'two elements' if pending else 'one element'} of items."
        )
    vocabulary = data.vocabulary(1)
    tokens = [np.flatnonzero(vocabulary.marks(element)).tolist() for element in pattern]
    known = [
        len(places) == len(set(element)) for places, element in zip(tokens, pattern, strict=True)
    ]
    found = data.map(partial(_entities_in, vocabulary, tokens, known, pending), "matching")
    return pl.concat(found).unique().sort().alias("entity")


def _entities_in(
    vocabulary: Vocabulary,
    tokens: list[list[int]],
    known: list[bool],
    pending: bool,
    part: Histories,
) -> pl.Series:
    matcher = Matcher(part.timeline(vocabulary), vocabulary)
    whole, prefix = (
        part.ids.gather(matcher.entities_with(tokens[:size]))
        if all(known[:size])
        else part.ids.clear()
        for size in (len(tokens), len(tokens) - pending)
    )
    return prefix.filter(~prefix.is_in(whole.implode())) if pending else whole
