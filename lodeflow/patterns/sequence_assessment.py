"""Which sequences matter: what follows what, how soon, and how often beside chance."""

import math
from typing import Any

import numpy as np
import polars as pl

from lodeflow import progress
from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.compiling import allocating, empty, zeros
from lodeflow.config.mining import SequenceSettings, exact
from lodeflow.patterns import gsp, significance, trie
from lodeflow.patterns.dataset import Dataset
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.selection import Patterns
from lodeflow.patterns.sequences import element_counts
from lodeflow.patterns.waits import wait_quartiles

WAITS = ("wait_q1", "wait_median", "wait_q3")
LEAST_LIFT = 1.1


def next_steps(found: Patterns, data: Dataset[Histories]) -> pl.DataFrame:
    """For each node: how many have all but the last element, and how long they wait for it."""
    nodes, items = found.nodes, len(found.vocabulary.items)
    prefixes = _prefix_nodes(nodes, items)
    has_steps = prefixes >= 0
    before = pl.Series(nodes[prefixes, trie.COUNT]).cast(pl.Int64).set(pl.Series(~has_steps), None)
    waits = wait_quartiles(found, data, found.chosen & has_steps)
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
    progress.report("shuffling")
    seeds = [(settings.seed << 16) + shuffle for shuffle in range(settings.shuffles)]
    shuffled[kept] = gsp.count(data, found.vocabulary, nodes[kept], seeds)
    # A pattern that no shuffle produced is given one such entity, which keeps its lift finite.
    lift = counts * settings.shuffles / np.maximum(shuffled, 1)

    # By chance, each of a pattern's appearances would as likely be in any shuffle as in the data.
    tested = found.chosen & (element_counts(nodes, items) > 1)
    chances = np.full(len(nodes), 1 / (settings.shuffles + 1))
    log_p = significance.log_binomial_tails(counts * tested, counts + shuffled, chances)
    q = significance.q_values(
        log_p,
        np.maximum(nodes[:, trie.DEPTH], 2),
        max(found.quota.max_length, 2),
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


@allocating
def _prefix_nodes(nodes: Int32s, items: int) -> Ints:
    """The node of each pattern without its last element, or -1."""
    prefixes, path = empty(len(nodes), np.int64), empty(len(nodes) + 1, np.int64)
    path[0] = -1
    for node in range(len(nodes)):
        path[nodes[node, 0]], parent = node, path[nodes[node, 0] - 1]
        prefixes[node] = parent if nodes[node, 1] < items else prefixes[parent]
    return prefixes


@allocating
def _repeats(nodes: Int32s, items: int) -> Bools:
    """Which patterns have one item twice."""
    repeats, path = zeros(len(nodes), np.bool_), empty(len(nodes) + 1, np.int64)
    for node in range(len(nodes)):
        path[nodes[node, 0]] = node
        for earlier in path[1 : nodes[node, 0]]:
            repeats[node] |= repeats[earlier] or nodes[earlier, 1] % items == nodes[node, 1] % items
    return repeats
