"""Linkage in quadratic time: of a distance matrix, of wide points, and average or complete."""

import numpy as np

from lodeflow import progress, resources
from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import chain_kernel as kernel
from lodeflow.cluster.distances import WIDE, Squares, in_blocks
from lodeflow.cluster.merges import Merges
from lodeflow.lanes import WIDTH

MERGES_BETWEEN_REPORTS = 1_000
LEAST_SHARE_IN_USE = 0.7  # of the places, below which the empty ones are squeezed out


def along_chains(points: Floats, condensed: Floats, sizes: Floats, method: str) -> Merges:
    """With `condensed` distances, `points` has no columns."""
    count = len(sizes)
    check_memory(count, method)
    rows = np.arange(count)
    wide, points = (points, points[:, :0]) if points.shape[1] >= WIDE else (None, points)
    clusters = _packed(points, rows, sizes, np.full(count, -1), rows[:0])
    table = kernel.Table(
        distances=np.empty((count, len(clusters.sizes))),  # touched only as lines get used
        owners=np.zeros(count, np.int64),
        stamps=np.zeros(count, np.int64),
        is_merged=np.zeros(count, np.bool_),
        order=np.arange(count),
    )
    pairs, facts = np.empty((count - 1, 2), np.int64), np.empty((count - 1, 3))
    search = kernel.Search(
        kernel.METHODS.index(method),
        condensed,
        np.empty_like(rows),
        np.zeros(3, np.int64),
        pairs,
        facts,
    )
    if wide is not None:
        _measure_all(wide, sizes, method, table.distances)
        clusters.lines[:count], table.owners[:], search.counts[1] = rows, rows, count
    merges = Merges(pairs.copy(), facts[:, 0])
    while (done := int(search.counts[0])) < count - 1:
        progress.report("merging", done, count)
        goal = min(done + MERGES_BETWEEN_REPORTS, count - 1)
        kernel.advance(clusters, table, search, goal)
        merges.pairs[done:goal] = clusters.members[pairs[done:goal]]
        if count - goal < LEAST_SHARE_IN_USE * len(clusters.sizes):
            clusters = _squeezed(points, clusters, table, search)
    return Merges(merges.pairs, np.sqrt(merges.heights)) if method == "ward" else merges


def check_memory(count: int, method: str) -> None:
    resources.require_memory(
        8 * count**2,
        f"The {method} linkage of {count:,} distinct rows",
        "Cluster a sample, or use ward or single linkage on the points.",
    )


def _measure_all(points: Floats, sizes: Floats, method: str, distances: Floats) -> None:
    """Among wide points the chain would soon need every line, and these come far cheaper."""
    squares, count, lightness = Squares(points), len(points), 0.5 / sizes

    def fill(rows: Ints) -> None:
        lines = squares.precisely(rows, out=distances[rows[0] : rows[-1] + 1, :count])
        if method == "ward":
            lines /= np.add.outer(lightness[rows], lightness)
        else:
            np.sqrt(lines, out=lines)
        distances[rows, rows] = distances[rows, count:] = np.inf

    in_blocks(fill, np.arange(count))


def _packed(
    points: Floats, members: Ints, sizes: Floats, lines: Ints, chain: Ints
) -> kernel.Clusters:
    spare = (0, -len(members) % WIDTH)
    rows = np.pad(points[members], (spare, (0, 0)), constant_values=np.inf)
    panels = rows.reshape(len(rows) // WIDTH, WIDTH, points.shape[1]).transpose(0, 2, 1).copy()
    is_chained = np.zeros(len(rows), np.bool_)
    is_chained[chain] = True
    members, sizes, lines = np.pad(members, spare), np.pad(sizes, spare), np.pad(lines, spare)
    return kernel.Clusters(panels, members, sizes, lines, is_chained)


def _squeezed(
    points: Floats, clusters: kernel.Clusters, table: kernel.Table, search: kernel.Search
) -> kernel.Clusters:
    live, new_places = np.flatnonzero(clusters.sizes), np.cumsum(clusters.sizes > 0) - 1
    kernel.repack(table, search, clusters.sizes, live)
    lines, chain = table.order[: search.counts[1]], search.chain[: search.counts[2]]
    table.distances[lines, len(live) : len(live) + WIDTH] = np.inf
    table.owners[lines], chain[:] = new_places[table.owners[lines]], new_places[chain]
    return _packed(
        points, clusters.members[live], clusters.sizes[live], clusters.lines[live], chain
    )
