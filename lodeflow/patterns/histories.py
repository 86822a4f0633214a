"""One partition of entities' events, from which timelines are made."""

import numpy as np
import polars as pl

from lodeflow.arrays import Int32s, Ints
from lodeflow.config.mining import Timing
from lodeflow.patterns.clock import read_clock
from lodeflow.patterns.dataset import Partition, Vocabulary
from lodeflow.patterns.grouping import Groups, group_distinct, invert
from lodeflow.patterns.sequence_kernel import Timeline, first_beyond


class Histories(Partition):
    def __init__(
        self,
        events: pl.DataFrame,
        timing: Timing,
        taxonomy: pl.DataFrame | None = None,
        largest_time: float | None = None,
    ) -> None:
        """From the columns entity, time and item."""
        clock, self._timing = read_clock(events["time"], largest_time), timing
        (entities, ids), items, lines = self._encode(events["entity"], events["item"], taxonomy)

        order = _chronological(entities, clock.ticks)
        entities, ticks = entities[order], clock.ticks[order]
        pauses = np.diff(ticks, prepend=ticks[:1]).view(np.uint64)
        opens_entity = np.diff(entities, prepend=np.int32(-1)) != 0
        opens_entity |= pauses > clock.span("session_gap", timing.session_gap)
        opens_moment = opens_entity | (pauses != 0)
        moment_of_line = np.empty(len(ticks), np.int32)
        moment_of_line[order] = np.cumsum(opens_moment, dtype=np.int32) - 1

        self.ids = ids.gather(entities[opens_entity])  # with sessions, once for each
        self.population = len(self.ids)
        self._entities = np.cumsum(opens_entity[opens_moment], dtype=np.int32) - 1
        self.clock = clock._replace(ticks=ticks[opens_moment])  # of each moment
        moments, spare = moment_of_line[lines], len(self.items) + 1
        self._moments_of_item = group_distinct(items, moments, spare, len(self.clock.ticks))
        having = group_distinct(items, self._entities[moments], spare, self.population)
        self.counts = np.diff(having.starts)[:-1]

    def timeline(self, vocabulary: Vocabulary, shuffle_seed: int | None = None) -> Timeline:
        """The moments that hold any of these items. A seed deals each entity's moments anew."""
        groups = self._moments_of_item
        if shuffle_seed is not None:
            groups = Groups(groups.starts, self._shuffled_moments(shuffle_seed)[groups.members])
        starts, items = invert(groups, self.codes_of(vocabulary.items), len(self.clock.ticks), 0)
        sizes = np.diff(starts)
        kept = np.flatnonzero(sizes)
        entity, ticks = self._entities[kept], self.clock.ticks[kept]

        def beyond(gap: str) -> Int32s:
            return first_beyond(entity, ticks, self.clock.span(gap, getattr(self._timing, gap)))

        return Timeline(
            items=items,
            moment_of=np.repeat(np.arange(len(kept), dtype=np.int32), sizes[kept]),
            starts=np.append(starts[kept], len(items)),
            entity=entity,
            after_min_gap=beyond("min_gap"),
            past_max_gap=beyond("max_gap"),
            past_window=beyond("window"),
            ticks=ticks,
        )

    def _shuffled_moments(self, seed: int) -> Int32s:
        # Drawn from each moment's own id and time, and so free of row order and partitions.
        moments = pl.DataFrame(
            {
                "entity": self._entities,
                "id": self.ids.hash(seed).gather(self._entities),
                "tick": self.clock.ticks,
            }
        )
        lots = moments.select("entity", lot=pl.struct("id", "tick").hash(seed))
        return lots.select(pl.arg_sort_by("entity", "lot")).to_series().to_numpy().astype(np.int32)


def _chronological(entities: Int32s, ticks: Ints) -> Int32s | slice:
    """An index that orders events by entity and time; most logs need none."""
    same_entity = entities[1:] == entities[:-1]
    if np.all((entities[1:] > entities[:-1]) | (same_entity & (ticks[1:] >= ticks[:-1]))):
        return slice(None)
    events = pl.DataFrame({"entity": entities, "tick": ticks})
    return events.select(pl.arg_sort_by("entity", "tick")).to_series().to_numpy()
