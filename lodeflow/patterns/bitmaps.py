"""A timeline's items as bitmaps, and the space that a search of them needs."""

import numpy as np

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.patterns import bitmap_sequence_kernel as kernel
from lodeflow.patterns.lattice import Links
from lodeflow.patterns.search import Output
from lodeflow.patterns.sequence_kernel import LONGEST, Findings, Limits, Timeline

# Past these, bitmaps take more memory, or more time, than the events themselves would.
WORDS_PER_EVENT = 8
SPOTS_PER_EVENT = 32


def are_worthwhile(timeline: Timeline, entities: int, item_count: int) -> bool:
    """Whether the histories are long enough for so many items."""
    words, events = len(timeline.entity) // 64, len(timeline.items)
    return (
        item_count * words < WORDS_PER_EVENT * events
        and item_count * (words + entities) < SPOTS_PER_EVENT * events
    )


class Bitmaps:
    def __init__(self, timeline: Timeline, firsts: Int32s, item_count: int) -> None:
        """`firsts` has each entity's first moment."""
        moments = len(timeline.entity)
        self._timeline = timeline
        self._bitmaps = np.zeros((item_count, moments // 64 + 1), np.uint64)
        kernel.set_bits(timeline.items, timeline.moment_of, self._bitmaps)

        opens_spot = np.zeros(moments, np.bool_)
        opens_spot[::64] = opens_spot[firsts] = True
        starts = np.flatnonzero(opens_spot)
        sizes, entities = np.diff(starts, append=moments), timeline.entity[starts]
        bits = kernel.ALL >> (64 - sizes).astype(np.uint64) << (starts % 64).astype(np.uint64)
        self._all_spots = np.stack(
            [starts // 64, entities, bits], axis=1, dtype=np.uint64, casting="unsafe"
        )
        events = np.diff(timeline.starts[np.append(firsts, moments)])
        self._longest_in_spot = events[np.searchsorted(firsts, starts, "right") - 1]

    def mine(self, limits: Limits, piece: tuple[int, int], out: Output) -> int:
        work = self._work(min(limits.max_length, LONGEST + 1), np.empty(0, np.int64))
        return kernel.mine_branches(self._timeline, self._bitmaps, piece, limits, work, out)

    def count(
        self, limits: Limits, guide: tuple[Links, Findings, Bools], piece: tuple[int, int]
    ) -> None:
        work = self._work(guide[0].deepest, guide[1].waits)
        kernel.count_branches(self._timeline, self._bitmaps, piece, limits, work, guide)

    def _work(self, longest: int, waits: Ints) -> kernel.Work:
        # A spot is in two sets for each item of a pattern, as far as its entity has events.
        room = 2 * np.minimum(self._longest_in_spot + 1, longest).sum() + 1
        spots, bounds = np.empty((room, 3), np.uint64), np.zeros(2 * longest + 3, np.int64)
        spots[: len(self._all_spots)], bounds[2] = self._all_spots, len(self._all_spots)
        items = len(self._bitmaps)
        return kernel.Work(
            spots=spots,
            bounds=bounds,
            counts=np.empty(items, np.int32),
            seen=np.empty(items, np.int32),
            cursors=np.full(items, -1, np.int64),
            waits=waits,
            wait_at=np.empty(len(self._timeline.entity), np.int64),
            families=np.empty((2, (2 * longest + 1) * items), np.int32),
            frames=np.empty((kernel.PATH + 1, longest + 1), np.int64),
        )
