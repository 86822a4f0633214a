"""Mined patterns as a trie, and as table columns with no Python object per pattern.

A trie is an array with a row (depth, token, count) per pattern, in preorder: a pattern is the
nearest earlier row of one less depth, plus its own token.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.compiling import allocating, empty, lean, zeros
from lodeflow.patterns.cells import Columns
from lodeflow.patterns.lists import Lists
from lodeflow.patterns.runs import runs_of
from lodeflow.sharing import share

DEPTH, TOKEN, COUNT = 0, 1, 2
ROWS, CELLS = 0, 1
ONE, LANES = np.uint64(1), np.uint64(8)


class Table(NamedTuple):
    """The patterns by falling count, then in preorder."""

    row_of_node: Int32s
    counts: Ints
    lengths: Int32s
    offsets: Ints  # row r is cells[offsets[r]:offsets[r + 1]]
    cells: NDArray[Any]


class Spelling(NamedTuple):
    """A token is written as `cells[codes[token]]`. In sets, the codes of a pattern are sorted."""

    codes: Int32s
    cells: NDArray[Any]
    as_sets: bool


def tabulate(nodes: Int32s, chosen: Bools, spelling: Spelling) -> Table:
    """Counting-sort the chosen patterns and write them out, each thread its own run of nodes."""
    size = len(nodes)
    highest = int(nodes[:, COUNT].max(initial=0))
    # Every run has a counter per count, which would outweigh a small trie.
    runs = runs_of(size) if size > highest else [slice(0, size)][:size]
    needs = np.zeros((len(runs), highest + 1, 2), np.int64)
    depths = share(lambda run, need: _measure(nodes[run], chosen[run], need), runs, needs)
    deepest = max(depths, default=0)
    in_table_order = needs.transpose(1, 0, 2)[::-1]
    ends = in_table_order.reshape(-1, 2).cumsum(axis=0).reshape(in_table_order.shape)
    cursors = np.ascontiguousarray((ends - in_table_order)[::-1].transpose(1, 0, 2))

    # Allocated here because NumPy asks for huge pages and Numba does not.
    rows = int(needs[..., ROWS].sum())
    table = Table(
        row_of_node=np.empty(size, np.int32),
        counts=np.empty(rows, np.int64),
        lengths=np.empty(rows, np.int32),
        offsets=np.zeros(rows + 1, np.int64),
        cells=np.empty(needs[..., CELLS].sum(), spelling.cells.dtype),
    )

    def fill(run: slice, cursor: Ints) -> None:
        # A row per depth: 0, the codes of the current path, and then the highest number.
        paths = np.full((deepest + 1, deepest + 1 + int(LANES)), 2**32 - 1, np.uint32)
        paths[:, 0] = 0
        work = cursor, paths, np.empty(deepest, np.int64)
        _fill(nodes, chosen, (run.start, run.stop), work, spelling, table)

    share(fill, runs, cursors)
    # These two are cheaper to write in order afterwards than to scatter with the rest.
    count_ends = np.cumsum(needs[..., ROWS].sum(axis=0)[::-1])
    columns = table.offsets, table.counts, table.lengths
    share(lambda run: _describe(count_ends, *columns, (run.start, run.stop)), runs_of(rows))
    return table


def as_lists(nodes: Int32s, chosen: Bools, *, as_sets: bool = False) -> tuple[Lists, Table]:
    """The chosen patterns as lists of tokens, in the order of their table."""
    tokens = np.arange(nodes[:, TOKEN].max(initial=0) + 1, dtype=np.int32)
    table = tabulate(nodes, chosen, Spelling(tokens, tokens.view(np.uint32), as_sets))
    return Lists(table.offsets, table.cells.view(np.int32)), table


def lists_of(nodes: Int32s, wanted: Int32s | Ints) -> Lists:
    """The tokens of each node in `wanted`."""
    lists, table = as_lists(nodes, marked(nodes, wanted))
    return lists.take(table.row_of_node[wanted])


def marked(nodes: Int32s, wanted: Int32s | Ints) -> Bools:
    marks = np.zeros(len(nodes), np.bool_)
    marks[wanted] = True
    return marks


@allocating
def count_tokens(nodes: Int32s, counted: Bools) -> Int32s:
    """How many of each pattern's tokens are among the `counted`."""
    totals = empty(len(nodes), np.int32)
    path = zeros(len(nodes) + 1, np.int32)
    for node in range(len(nodes)):
        depth = nodes[node, DEPTH]
        totals[node] = path[depth] = path[depth - 1] + counted[nodes[node, TOKEN]]
    return totals


@allocating
def with_prefixes(nodes: Int32s, wanted: Bools) -> Bools:
    """The `wanted` nodes and their ancestors, which together are a trie again."""
    kept = empty(len(nodes), np.bool_)
    needed_depth = 0
    for node in range(len(nodes) - 1, -1, -1):
        kept[node] = wanted[node] or nodes[node, DEPTH] == needed_depth
        if kept[node]:
            needed_depth = nodes[node, DEPTH] - 1
    return kept


def support_columns(counts: Ints, population: int) -> Columns:
    """The two columns that every mined table has."""
    return {"support_count": counts, "support": counts / max(population, 1)}


@lean
def _measure(nodes: Int32s, chosen: Bools, needs: Ints) -> int:
    """Add up the rows and cells of each count, and return the greatest depth."""
    deepest = 0
    for node in range(len(nodes)):
        deepest = max(deepest, nodes[node, DEPTH])
        needs[nodes[node, COUNT], ROWS] += chosen[node]
        needs[nodes[node, COUNT], CELLS] += chosen[node] * nodes[node, DEPTH]
    return deepest


@lean
def _describe(
    count_ends: Ints, offsets: Ints, counts: Ints, lengths: Int32s, piece: tuple[int, int]
) -> None:
    """Write counts and lengths. `count_ends` has where each count's rows end, highest first."""
    start = 0
    for rank in range(len(count_ends)):
        first, stop = max(start, piece[0]), min(count_ends[rank], piece[1])
        for row in range(np.uint64(first), np.uint64(max(first, stop))):
            counts[row], lengths[row] = (
                len(count_ends) - 1 - rank,
                offsets[row + ONE] - offsets[row],
            )
        start = count_ends[rank]


@lean
def _fill(
    nodes: Int32s,
    chosen: Bools,
    piece: tuple[int, int],
    work: tuple[Ints, NDArray[np.uint32], Ints],
    spelling: Spelling,
    table: Table,
) -> None:
    first, stop = piece
    codes, values, as_sets = spelling
    row_of_node, _, _, offsets, cells = table
    cursors, paths, ancestors = work

    # A piece may begin inside a branch, so the ancestors of its first node are replayed.
    replayed = missing = nodes[first, DEPTH] - 1
    node = first
    while missing > 0:
        node -= 1
        if nodes[node, DEPTH] == missing:
            missing -= 1
            ancestors[missing] = node

    for step in range(-replayed, stop - first):
        node = ancestors[step + replayed] if step < 0 else first + step
        depth, count = nodes[node, DEPTH], nodes[node, COUNT]
        code = np.uint32(codes[nodes[node, TOKEN]])
        above, own = paths[depth - 1], paths[depth]
        # A sorted path takes in a code without a search: each place gets the middle one of three.
        block = ONE
        while block <= np.uint64(depth):
            for lane in range(LANES):
                here, before = above[block + lane], above[block + lane - ONE]
                own[block + lane] = max(before, min(here, code)) if as_sets else here
            block += LANES
        if not as_sets:
            own[depth] = code
        if step < 0 or not chosen[node]:
            continue
        row, offset = cursors[count, ROWS], cursors[count, CELLS]
        cursors[count, ROWS], cursors[count, CELLS] = row + 1, offset + depth
        row_of_node[node], offsets[row + 1] = row, offset + depth
        cell, place = np.uint64(offset), ONE
        while place <= np.uint64(depth):  # LLVM would vectorise a `for`, at a loss
            cells[cell] = values[own[place]]
            cell, place = cell + ONE, place + ONE
