"""How long entities wait for the last element of a pattern: exact quartiles, from histograms."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from lodeflow import progress, resources
from lodeflow.arrays import Bools, Floats, Int32s, Ints
from lodeflow.compiling import allocating, empty, zeros
from lodeflow.config.mining import LARGEST_COUNT
from lodeflow.patterns import lattice, search, trie
from lodeflow.patterns.dataset import Dataset, Vocabulary
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.matcher import Matcher
from lodeflow.patterns.selection import Patterns
from lodeflow.patterns.sequence_kernel import Findings
from lodeflow.patterns.tools import sort
from lodeflow.sharing import share

BYTES_PER_BAR = 200  # of a histogram, in the partitions' and in their sum
WAITS_AT_ONCE = 4_000_000  # more would take memory, and save no time
SECONDS_PER_DAY = 86_400
FEW_VALUES_PER_WAIT = 8  # up to which counting beats sorting
NODE, WAIT, ENTITIES = 0, 1, 2


class _Pace(NamedTuple):
    """Every wait is one of the first `values` multiples of `step` ticks: few, for whole days."""

    step: int
    values: int
    ticks_per_unit: float


def wait_quartiles(found: Patterns, data: Dataset[Histories], wanted: Bools) -> Floats:
    """A row per node: in days, or in the numbers that the times are."""
    nodes, quartiles = found.nodes, np.full((len(found.nodes), 3), np.nan)
    pace = _pace(data)
    for timed in _batches(wanted, np.minimum(nodes[:, trie.COUNT], pace.values), _room()):
        progress.report("timing waits")
        kept = trie.with_prefixes(nodes, timed)
        question = partial(_histograms, found.vocabulary, nodes[kept], timed[kept], pace)
        bars = reduce(_merged, data.map(question, "timing waits"))
        quartiles[timed] = _quartiles(bars, nodes[timed, trie.COUNT]) / pace.ticks_per_unit
    return quartiles


def _room() -> int:
    return resources.memory_budget() // BYTES_PER_BAR


def _batches(wanted: Bools, sizes: Int32s, room: int) -> Iterator[Bools]:
    batch_of_node = np.cumsum(sizes * wanted, dtype=np.int64) // room
    return (wanted & (batch_of_node == batch) for batch in np.unique(batch_of_node[wanted]))


def _pace(data: Dataset[Histories]) -> _Pace:
    steps, longest, units = zip(*data.map(_pace_in, "timing waits"), strict=True)
    step = min(math.gcd(*steps) or 1, 2**63 - 1)
    return _Pace(step, min(max(longest) // step + 1, LARGEST_COUNT), units[0])


def _pace_in(part: Histories) -> tuple[int, int, float]:
    ticks, ticks_per_unit, is_temporal = part.clock
    since = (ticks - ticks.min(initial=np.iinfo(np.int64).max)).view(np.uint64)
    unit = float(ticks_per_unit) * (SECONDS_PER_DAY if is_temporal else 1)
    return int(np.gcd.reduce(since)), int(since.max(initial=0)), unit


def _histograms(
    vocabulary: Vocabulary, nodes: Int32s, wanted: Bools, pace: _Pace, part: Histories
) -> Ints:
    """Rows (NODE, WAIT, ENTITIES) for a partition, in order."""
    matcher = Matcher(part.timeline(vocabulary), vocabulary)
    most = np.minimum(nodes[:, trie.COUNT], part.population)
    batches = _batches(wanted, most, min(_room(), WAITS_AT_ONCE))
    return np.concatenate([_timed(matcher, nodes, timed, most[timed], pace) for timed in batches])


def _timed(matcher: Matcher, nodes: Int32s, timed: Bools, most: Int32s, pace: _Pace) -> Ints:
    kept, ends = trie.with_prefixes(nodes, timed), np.cumsum(most, dtype=np.int64)
    starts, cursors = ends - most, np.full(np.count_nonzero(kept), -1)
    cursors[timed[kept]] = starts
    findings = Findings(np.zeros(len(cursors), np.int32), cursors, np.empty(ends[-1], np.int64))
    matcher.add_matches(lattice.link(nodes[kept]), findings)
    spans = np.column_stack([np.flatnonzero(timed), starts, cursors[timed[kept]]])
    pieces = share(
        lambda piece: _bars_of(findings.waits, spans[slice(*piece)], pace),
        search.pieces_of(len(spans)),
    )
    return np.concatenate(pieces)


def _bars_of(waits: Ints, spans: Ints, pace: _Pace) -> Ints:
    """The histograms of the spans (node, first, stop) of `waits`."""
    bars = np.empty((np.minimum(spans[:, 2] - spans[:, 1], pace.values).sum(), 3), np.int64)
    return bars[: _write_bars(waits, spans, pace.step, pace.values, bars)]


@allocating
def _write_bars(waits: Ints, spans: Ints, step: int, values: int, bars: Ints) -> int:
    used = 0
    for span in range(len(spans)):
        node, own = spans[span, 0], waits[spans[span, 1] : spans[span, 2]]
        if values <= FEW_VALUES_PER_WAIT * len(own):
            entities = zeros(values, np.int32)
            for wait in own:
                entities[wait // step] += 1
            for value in range(values):
                if entities[value]:
                    bars[used, NODE], bars[used, WAIT] = node, value * step
                    bars[used, ENTITIES] = entities[value]
                    used += 1
        else:
            sort(own)
            for place in range(len(own)):
                if not place or own[place] != own[place - 1]:
                    bars[used, NODE], bars[used, WAIT], bars[used, ENTITIES] = node, own[place], 0
                    used += 1
                bars[used - 1, ENTITIES] += 1
    return used


@allocating
def _merged(one: Ints, other: Ints) -> Ints:
    bars, used, left, right = empty((len(one) + len(other), 3), np.int64), 0, 0, 0
    while left < len(one) or right < len(other):
        takes_left = right == len(other) or (
            left < len(one)
            and (one[left, NODE], one[left, WAIT]) <= (other[right, NODE], other[right, WAIT])
        )
        source, row = (one, left) if takes_left else (other, right)
        left, right = left + takes_left, right + (not takes_left)
        node, wait = source[row, NODE], source[row, WAIT]
        if not used or node != bars[used - 1, NODE] or wait != bars[used - 1, WAIT]:
            bars[used, NODE], bars[used, WAIT], bars[used, ENTITIES] = node, wait, 0
            used += 1
        bars[used - 1, ENTITIES] += source[row, ENTITIES]
    return bars[:used]


def _quartiles(bars: Ints, counts: Int32s) -> Floats:
    """`counts` are the entities of each node that has bars."""
    waits, passed = bars[:, WAIT], np.cumsum(bars[:, ENTITIES])
    below, rest = np.divmod(np.outer(counts.astype(np.int64) - 1, [1, 2, 3]), 4)
    ranks = (np.cumsum(counts, dtype=np.int64) - counts)[:, None] + below
    lower, upper = (waits[np.searchsorted(passed, r, "right")] for r in (ranks, ranks + (rest > 0)))
    return np.asarray(lower + (upper - lower) * rest / 4)
