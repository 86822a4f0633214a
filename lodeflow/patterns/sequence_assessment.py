"""Which sequences matter: what follows what, how soon, and how often beside chance."""

import math
from typing import Any

import numpy as np
import polars as pl
from numba import njit

from lodeflow import progress, threads
from lodeflow.config.mining import SequenceSettings, exact
from lodeflow.patterns import gsp, lattice, search, significance, trie
from lodeflow.patterns.arrays import Bools, Floats, Int32s, Int64s
from lodeflow.patterns.dataset import Dataset
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.matcher import Matcher
from lodeflow.patterns.selection import Patterns
from lodeflow.patterns.sequence_kernel import Findings
from lodeflow.patterns.sequences import element_counts

WAITS = ("wait_q1", "wait_median", "wait_q3")
WAITS_AT_ONCE = 50_000_000
LEAST_LIFT = 1.1
SECONDS_PER_DAY = 86_400


def next_steps(found: Patterns, data: Dataset[Histories]) -> pl.DataFrame:
    """For each node: how many have all but the last element, and how long they wait for it."""
    nodes, items = found.nodes, len(found.vocabulary.items)
    prefixes = _prefix_nodes(nodes, items)
    has_steps = prefixes >= 0
    before = pl.Series(nodes[prefixes, trie.COUNT]).cast(pl.Int64).set(pl.Series(~has_steps), None)
    waits = _waits(found, data, found.chosen & has_steps)
    return pl.DataFrame(
        {
            "antecedent_count": before,
            "confidence": pl.Series(nodes[:, trie.COUNT]) / before,
            **{
                name: pl.Series(wait, nan_to_null=True)
                for name, wait in zip(WAITS, waits.T, strict=True)
            },
        }
    )


def beside_chance(
    found: Patterns, data: Dataset[Histories], settings: SequenceSettings
) -> pl.DataFrame:
    """For each node: its support over its mean support when each entity's order is shuffled."""
    nodes, items = found.nodes, len(found.vocabulary.items)
    kept = trie.with_prefixes(nodes, found.chosen)
    counts, shuffled = nodes[:, trie.COUNT].astype(np.int64), np.zeros(len(nodes), np.int64)
    for shuffle in progress.track("shuffling", range(settings.shuffles)):
        shuffled[kept] += gsp.count(
            data, found.vocabulary, nodes[kept], (settings.seed << 16) + shuffle
        )
    # A pattern that no shuffle produced is given one such entity, which keeps its lift finite.
    lift = counts * settings.shuffles / np.maximum(shuffled, 1)

    # By chance, each of a pattern's appearances would as likely be in any shuffle as in the data.
    tested = found.chosen & (element_counts(nodes, items) > 1)
    chances = np.full(len(nodes), 1 / (settings.shuffles + 1))
    log_p = significance.log_binomial_tails(counts * tested, counts + shuffled, chances)
    q = significance.q_values(
        log_p,
        np.maximum(nodes[:, trie.DEPTH], 2),
        max(found.request.max_length, 2),
        lambda length: length * math.log(max(items, 1)) + (length - 2) * math.log(2),
    )
    is_repurchase = _repeats(nodes, items)
    best = np.flatnonzero(
        (q <= significance.SIGNIFICANT) & (lift >= LEAST_LIFT) & tested & ~is_repurchase
    )
    best = best[np.argsort(log_p[best], kind="stable")]
    ranks = pl.repeat(None, len(nodes), dtype=pl.Int64, eager=True).scatter(
        best, np.arange(1, len(best) + 1)
    )
    return pl.DataFrame({"lift": lift, "q_value": q, "is_repurchase": is_repurchase, "rank": ranks})


def rule_counts(settings: SequenceSettings, found: Patterns) -> Int32s:
    """The counts of the patterns that are strong rules."""
    prefixes, counts = (
        _prefix_nodes(found.nodes, len(found.vocabulary.items)),
        found.nodes[:, trie.COUNT],
    )
    is_strong = _is_strong(counts.astype(np.int64), counts[prefixes].astype(np.int64), settings)
    return np.asarray(counts[found.chosen & (prefixes >= 0) & is_strong])


def _is_strong(count: Any, prefix_count: Any, settings: SequenceSettings) -> Any:
    least = exact(settings.min_confidence)
    return count * least.denominator >= prefix_count * least.numerator


def sequence_rule_table(sequences: pl.DataFrame, settings: SequenceSettings) -> pl.DataFrame:
    """The strong rules among patterns that have the columns of `next_steps`, surest first."""
    strong = sequences.filter(
        _is_strong(pl.col("support_count"), pl.col("antecedent_count"), settings)
    )
    return strong.sort("confidence", descending=True, maintain_order=True).select(
        pl.col("pattern").list.head(pl.col("size") - 1).alias("antecedent"),
        pl.col("pattern").list.last().alias("consequent"),
        pl.exclude("pattern", "length", "size"),
    )


def _waits(found: Patterns, data: Dataset[Histories], wanted: Bools) -> Floats:
    """The quartiles of the wait, in days, or in the numbers that the times are."""
    nodes, vocabulary = found.nodes, found.vocabulary
    quartiles = np.full((len(nodes), 3), np.nan)
    batch_of_node = np.cumsum(nodes[:, trie.COUNT] * wanted, dtype=np.int64) // WAITS_AT_ONCE
    for batch in progress.track("timing waits", np.unique(batch_of_node[wanted]).tolist()):
        timed = wanted & (batch_of_node == batch)
        kept = trie.with_prefixes(nodes, timed)
        offsets = np.append(0, np.cumsum(nodes[timed, trie.COUNT], dtype=np.int64))
        cursors = np.full(len(nodes), -1)
        cursors[timed] = offsets[:-1]
        links = lattice.link(nodes[kept])
        findings = Findings(
            np.zeros(len(links.nodes), np.int32), cursors[kept], np.empty(offsets[-1], np.int64)
        )
        for part in data:
            Matcher(part.timeline(vocabulary), vocabulary).add_matches(links, findings)
            unit = float(part.clock.ticks_per_unit) * (
                SECONDS_PER_DAY if part.clock.is_temporal else 1
            )
        quartiles[timed] = _all_quartiles(findings.waits, offsets) / unit
    return quartiles


def _all_quartiles(values: Int64s, offsets: Int64s) -> Floats:
    quartiles = np.empty((len(offsets) - 1, 3))
    search.for_each(
        lambda piece: _quartiles(
            values, offsets[piece[0] : piece[1] + 1], quartiles[slice(*piece)]
        ),
        threads.split(len(quartiles), search.PIECES_PER_THREAD),
    )
    return quartiles


@njit(nogil=True, cache=True)
def _quartiles(values: Int64s, offsets: Int64s, quartiles: Floats) -> None:
    for row in range(len(quartiles)):
        own = values[offsets[row] : offsets[row + 1]]
        own.sort()
        for quarter in range(3):
            below, rest = divmod((quarter + 1) * (len(own) - 1), 4)
            quartiles[row, quarter] = own[below] + (own[below + (rest > 0)] - own[below]) * rest / 4


@njit(nogil=True, cache=True)
def _prefix_nodes(nodes: Int32s, items: int) -> Int64s:
    """The node of each pattern without its last element, or -1."""
    prefixes, path = np.empty(len(nodes), np.int64), np.empty(len(nodes) + 1, np.int64)
    path[0] = -1
    for node in range(len(nodes)):
        path[nodes[node, 0]], parent = node, path[nodes[node, 0] - 1]
        prefixes[node] = parent if nodes[node, 1] < items else prefixes[parent]
    return prefixes


@njit(nogil=True, cache=True)
def _repeats(nodes: Int32s, items: int) -> Bools:
    """Which patterns have one item twice."""
    repeats, path = np.zeros(len(nodes), np.bool_), np.empty(len(nodes) + 1, np.int64)
    for node in range(len(nodes)):
        path[nodes[node, 0]] = node
        for earlier in path[1 : nodes[node, 0]]:
            repeats[node] |= repeats[earlier] or nodes[earlier, 1] % items == nodes[node, 1] % items
    return repeats
