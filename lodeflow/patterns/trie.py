"""Mined patterns as a trie, and as table columns with no Python object per pattern.

A trie is an array with a row (depth, token, count) per pattern, in preorder: a pattern is the
nearest earlier row of one less depth, plus its own token.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numba import njit

from lodeflow import threads
from lodeflow.patterns.arrays import Int32s, Int64s

DEPTH, TOKEN, COUNT = 0, 1, 2


class Layout(NamedTuple):
    """Where each node stands in a table ordered by falling count, then by preorder."""

    row_of_node: Int32s
    counts: Int64s
    lengths: Int32s
    offsets: Int64s  # row r owns the cells offsets[r]:offsets[r + 1] of the flat token list


def lay_out(nodes: Int32s) -> Layout:
    """Give each pattern its row."""
    size = len(nodes)
    # NumPy asks for huge pages and Numba does not, which halves the cost of a large result.
    layout = Layout(
        np.empty(size, np.int32),
        np.empty(size, np.int64),
        np.empty(size, np.int32),
        np.zeros(size + 1, np.int64),
    )
    _sort_by_count(nodes, layout)
    return layout


def spell(nodes: Int32s, layout: Layout, spelling: Int32s, *, as_sets: bool) -> Int32s:
    """List the `spelling` of every pattern's tokens, row after row; sorted within sets."""
    cells = np.empty(layout.offsets[-1], np.int32)
    deepest = int(layout.lengths.max(initial=0))

    def fill(piece: tuple[int, int]) -> None:
        paths = np.empty((deepest + 1, deepest), np.int32)
        _spell(nodes, piece, layout, spelling, as_sets, paths, cells)

    list(threads.pool().map(fill, threads.split(len(nodes))))
    return cells


def item_values(items: pl.Series, codes: Int32s) -> pl.Series:
    """Look up each code's item."""
    return items.gather(pl.Series(codes.view(np.uint32)))


def nest(values: pl.Series, offsets: Int64s) -> pl.Series:
    """Cut `values` into lists at `offsets`, without copying."""
    flat = values.to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(pa.LargeListArray.from_arrays(offsets, flat)).cast(pl.List(values.dtype))


def support_columns(counts: Int64s, population: int) -> dict[str, pl.Series]:
    """The two columns that every mined table has."""
    return {"support_count": pl.Series(counts), "support": pl.Series(counts / max(population, 1))}


@njit(nogil=True, cache=True)
def _sort_by_count(nodes: Int32s, layout: Layout) -> None:
    highest = 0
    for node in range(len(nodes)):
        highest = max(highest, nodes[node, COUNT])
    next_row = np.zeros(highest + 1, np.int64)
    for node in range(len(nodes)):
        next_row[nodes[node, COUNT] - 1] += 1
    for count in range(highest, 0, -1):
        next_row[count - 1] += next_row[count]
    for node in range(len(nodes)):
        count = nodes[node, COUNT]
        row = next_row[count]
        next_row[count] += 1
        layout.row_of_node[node] = row
        layout.counts[row] = count
        layout.lengths[row] = nodes[node, DEPTH]
    for row in range(len(nodes)):
        layout.offsets[row + 1] = layout.offsets[row] + layout.lengths[row]


@njit(nogil=True, cache=True)
def _spell(
    nodes: Int32s,
    piece: tuple[int, int],
    layout: Layout,
    spelling: Int32s,
    as_sets: bool,
    paths: Int32s,
    cells: Int32s,
) -> None:
    first, stop = piece
    # A piece may begin inside a branch, so the ancestors of its first node are replayed.
    ancestors = np.empty(len(paths), np.int64)
    missing = nodes[first, DEPTH] - 1
    node = first
    while missing > 0:
        node -= 1
        if nodes[node, DEPTH] == missing:
            missing -= 1
            ancestors[missing] = node

    replayed = nodes[first, DEPTH] - 1
    for step in range(-replayed, stop - first):
        node = ancestors[step + replayed] if step < 0 else first + step
        depth = nodes[node, DEPTH]
        carried = spelling[nodes[node, TOKEN]]
        for place in range(depth - 1):
            inherited = paths[depth - 1, place]
            paths[depth, place] = min(inherited, carried) if as_sets else inherited
            carried = max(inherited, carried) if as_sets else carried
        paths[depth, depth - 1] = carried
        if step >= 0:
            offset = layout.offsets[layout.row_of_node[node]]
            for place in range(depth):
                cells[offset + place] = paths[depth, place]
