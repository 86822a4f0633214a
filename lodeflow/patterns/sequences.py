"""Sequential patterns."""

import numpy as np
import polars as pl

from lodeflow import threads
from lodeflow.config.mining import SequenceSettings
from lodeflow.errors import BudgetError
from lodeflow.patterns import search, trie
from lodeflow.patterns import sequence_kernel as kernel
from lodeflow.patterns.arrays import Int32s, Int64s
from lodeflow.patterns.cells import nest
from lodeflow.patterns.clock import read_clock
from lodeflow.patterns.encoding import encode_ids, encode_items, frequent_in_order
from lodeflow.patterns.grouping import group_distinct, invert


class Histories:
    """Events, ready to be mined at any threshold."""

    def __init__(
        self, entity: pl.Series, time: pl.Series, item: pl.Series, population: int | None = None
    ) -> None:
        """`population` is what support divides by, if that is more than the entities here."""
        encoding_items = threads.pool().submit(encode_items, item)
        self._clock = read_clock(time)
        entities, ids = encode_ids(entity)
        items, self._items = encoding_items.result()
        self.population = len(ids) if population is None else population
        self._counts = np.diff(group_distinct(items, entities, len(self._items), len(ids)).starts)

        order = _chronological(entities, self._clock.ticks)
        entities, ticks = entities[order], self._clock.ticks[order]
        opens_moment = np.ones(len(ticks), np.bool_)
        opens_moment[1:] = (entities[1:] != entities[:-1]) | (ticks[1:] != ticks[:-1])
        self._entities, self._ticks = entities[opens_moment], ticks[opens_moment]
        moments = np.cumsum(opens_moment, dtype=np.int32) - 1
        self._moments_of_item = group_distinct(
            items[order], moments, len(self._items), len(self._ticks)
        )

    def mine(self, min_count: int, settings: SequenceSettings) -> tuple[Int32s, pl.Series]:
        """The trie of the patterns that at least `min_count` entities contain, and its items."""
        codes, items = frequent_in_order(self._items, self._counts, min_count)
        if self.population == 0:
            return np.empty((0, 3), np.int32), items
        timeline = self._timeline(codes, settings)
        moments = np.arange(len(timeline.entity), dtype=np.int32)
        joins = len(timeline.items) > len(moments) or bool(
            np.any(timeline.past_window > moments + 1)
        )
        earliest_suffices = settings.max_gap is None and not joins
        limits = kernel.Limits(
            min_count, search.length_limit(settings), len(items), joins, earliest_suffices
        )

        if earliest_suffices:
            firsts = moments[np.diff(timeline.entity, prepend=-1) != 0]
            matches = np.column_stack([firsts, firsts, timeline.past_max_gap[firsts]])
        else:
            matches = np.column_stack([moments, moments, timeline.past_window])
        roots = kernel.extend(timeline, matches, -1, min_count, False, kernel.new_tally(len(items)))

        def mine_piece(piece: tuple[int, int], out: search.Output) -> int:
            written = kernel.mine_branches(timeline, (matches, roots), piece, limits, out)
            if written == kernel.TOO_LONG:
                raise BudgetError(
                    f"Some patterns have more than {kernel.LONGEST} items. "
                    "Raise the threshold or set a max_length of at most that."
                )
            return written

        pieces = threads.split(len(items), search.PIECES_PER_THREAD)
        return search.collect("sequences", mine_piece, pieces, search.budget(settings)), items

    def _timeline(self, codes: Int64s, settings: SequenceSettings) -> kernel.Timeline:
        """The moments that hold any of the items `codes`, with only those items."""
        starts, items = invert(self._moments_of_item, codes, len(self._ticks), 0)
        sizes = np.diff(starts)
        kept = np.flatnonzero(sizes)
        entity, ticks = self._entities[kept], self._ticks[kept]

        def beyond(gap: str) -> Int32s:
            return kernel.first_beyond(entity, ticks, self._clock.span(gap, getattr(settings, gap)))

        return kernel.Timeline(
            items=items,
            moment_of=np.repeat(np.arange(len(kept), dtype=np.int32), sizes[kept]),
            starts=np.append(starts[kept], len(items)),
            entity=entity,
            after_min_gap=beyond("min_gap"),
            past_max_gap=beyond("max_gap"),
            past_window=beyond("window"),
        )


def sequence_table(histories: Histories, settings: SequenceSettings) -> pl.DataFrame:
    """The sequential patterns, most frequent first."""

    def counts_at(min_count: int) -> Int32s:
        return histories.mine(min_count, settings)[0][:, trie.COUNT]

    min_count = search.threshold(settings, histories.population, counts_at)
    nodes, items = histories.mine(min_count, settings)
    tokens = np.arange(2 * len(items), dtype=np.int32)
    table = trie.tabulate(nodes, trie.Spelling(tokens, tokens.view(np.uint32), as_sets=False))
    opens_element = table.cells & 1 == 0
    element_offsets = np.append(np.flatnonzero(opens_element), len(table.cells))
    pattern_offsets = np.searchsorted(element_offsets, table.offsets)
    elements = nest(items.gather(pl.Series(table.cells >> 1)), element_offsets)
    return pl.DataFrame(
        {
            "pattern": nest(elements, pattern_offsets),
            "length": table.lengths,
            "size": np.diff(pattern_offsets).astype(np.int32),
            **trie.support_columns(table.counts, histories.population),
        }
    )


def _chronological(entities: Int32s, ticks: Int64s) -> Int32s | slice:
    """An index that orders events by entity and time; most logs need none."""
    same_entity = entities[1:] == entities[:-1]
    if np.all((entities[1:] > entities[:-1]) | (same_entity & (ticks[1:] >= ticks[:-1]))):
        return slice(None)
    events = pl.DataFrame({"entity": entities, "tick": ticks})
    return events.select(pl.arg_sort_by("entity", "tick")).to_series().to_numpy()
