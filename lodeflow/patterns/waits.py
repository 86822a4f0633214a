"""How long entities wait for the last element of a pattern: exact quartiles, from histograms."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit

from lodeflow import progress, resources
from lodeflow.patterns import lattice, search, trie
from lodeflow.patterns.arrays import Bools, Floats, Int32s, Int64s
from lodeflow.patterns.dataset import Dataset, Vocabulary
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.matcher import Matcher
from lodeflow.patterns.selection import Patterns
from lodeflow.patterns.sequence_kernel import Findings

BYTES_PER_BAR = 200  # of a histogram, in the partitions' and in their sum
SECONDS_PER_DAY = 86_400
BARS = {"node": pl.Int64, "wait": pl.Int64, "entities": pl.Int64}


class _Pace(NamedTuple):
    """Every wait is a multiple of `step` ticks, and at most `longest`."""

    step: int
    longest: int
    ticks_per_unit: float


def wait_quartiles(found: Patterns, data: Dataset[Histories], wanted: Bools) -> Floats:
    """A row per node: in days, or in the numbers that the times are."""
    nodes, quartiles = found.nodes, np.full((len(found.nodes), 3), np.nan)
    steps, longest, units = zip(*data.map(_pace, "timing waits"), strict=True)
    # Where times are whole days there are few distinct waits, however many entities there are.
    most_bars = min(max(longest) // (math.gcd(*steps) or 1) + 1, data.population)
    for timed in _batches(wanted, np.minimum(nodes[:, trie.COUNT], most_bars)):
        progress.report("timing waits")
        kept = trie.with_prefixes(nodes, timed)
        question = partial(_histograms, found.vocabulary, nodes[kept], timed[kept])
        bars = reduce(_added, data.map(question, "timing waits"))
        quartiles[timed] = _quartiles(bars, nodes[timed, trie.COUNT]) / units[0]
    return quartiles


def _room() -> int:
    return resources.memory_budget() // BYTES_PER_BAR


def _batches(wanted: Bools, sizes: Int32s) -> Iterator[Bools]:
    batch_of_node = np.cumsum(sizes * wanted, dtype=np.int64) // _room()
    return (wanted & (batch_of_node == batch) for batch in np.unique(batch_of_node[wanted]))


def _pace(part: Histories) -> _Pace:
    ticks, ticks_per_unit, is_temporal = part.clock
    since = (ticks - ticks.min(initial=np.iinfo(np.int64).max)).view(np.uint64)
    unit = float(ticks_per_unit) * (SECONDS_PER_DAY if is_temporal else 1)
    return _Pace(int(np.gcd.reduce(since)), int(since.max(initial=0)), unit)


def _histograms(
    vocabulary: Vocabulary, nodes: Int32s, wanted: Bools, part: Histories
) -> pl.DataFrame:
    """How many entities of a partition had each wait, in order of node and wait."""
    matcher = Matcher(part.timeline(vocabulary), vocabulary)
    most = np.minimum(nodes[:, trie.COUNT], part.population)
    batches = _batches(wanted, -(-most // 8))  # a bare wait takes far less room than a bar
    return pl.concat(_timed(matcher, nodes, timed, most[timed]) for timed in batches)


def _timed(matcher: Matcher, nodes: Int32s, timed: Bools, most: Int32s) -> pl.DataFrame:
    kept, ends = trie.with_prefixes(nodes, timed), np.cumsum(most, dtype=np.int64)
    starts, cursors = ends - most, np.full(np.count_nonzero(kept), -1)
    cursors[timed[kept]] = starts
    findings = Findings(np.zeros(len(cursors), np.int32), cursors, np.empty(ends[-1], np.int64))
    matcher.add_matches(lattice.link(nodes[kept]), findings)
    spans = np.column_stack([starts, cursors[timed[kept]]])
    entities, sizes = np.empty(ends[-1], np.int32), np.empty(len(spans), np.int64)
    search.for_each(
        lambda piece: _condense(
            findings.waits, entities, spans[slice(*piece)], sizes[slice(*piece)]
        ),
        search.pieces_of(len(spans)),
    )
    places = np.arange(sizes.sum()) + np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    bars = np.repeat(np.flatnonzero(timed), sizes), findings.waits[places], entities[places]
    return pl.DataFrame(bars, BARS, orient="col")


@njit(nogil=True, cache=True)
def _condense(waits: Int64s, entities: Int32s, spans: Int64s, sizes: Int64s) -> None:
    """Move each span's distinct waits to its start, in order, and count them."""
    for row in range(len(spans)):
        first, stop = spans[row]
        waits[first:stop].sort()
        last = first - 1
        for place in range(first, stop):
            if last < first or waits[place] != waits[last]:
                last += 1
                waits[last], entities[last] = waits[place], 0
            entities[last] += 1
        sizes[row] = last + 1 - first


def _added(total: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([total, more]).group_by("node", "wait").sum()


def _quartiles(bars: pl.DataFrame, counts: Int32s) -> Floats:
    """`counts` are the entities of each node that has bars."""
    bars = bars.sort("node", "wait")
    waits, passed = bars["wait"].to_numpy(), bars["entities"].cum_sum().to_numpy()
    below, rest = np.divmod(np.outer(counts.astype(np.int64) - 1, [1, 2, 3]), 4)
    ranks = (np.cumsum(counts, dtype=np.int64) - counts)[:, None] + below
    lower, upper = (waits[np.searchsorted(passed, r, "right")] for r in (ranks, ranks + (rest > 0)))
    return np.asarray(lower + (upper - lower) * rest / 4)
