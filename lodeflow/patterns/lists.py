"""Patterns as flat lists of tokens, and the way from them to a trie."""

from typing import NamedTuple, Self

import numpy as np

from lodeflow.arrays import Int32s, Ints


class Lists(NamedTuple):
    """List `n` is `tokens[offsets[n]:offsets[n + 1]]`."""

    offsets: Ints
    tokens: Int32s

    @classmethod
    def of_lengths(cls, lengths: Ints, tokens: Int32s) -> Self:
        return cls(
            np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64), tokens.astype(np.int32)
        )

    @classmethod
    def of_rows(cls, matrix: Int32s) -> Self:
        return cls.of_lengths(np.full(len(matrix), matrix.shape[1]), matrix.ravel())

    @classmethod
    def joined(cls, *parts: "Lists") -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of_lengths(lengths, np.concatenate([part.tokens for part in parts]))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def take(self, rows: Ints | Int32s) -> "Lists":
        lengths = self.lengths[rows]
        shifts = self.offsets[rows] - (np.cumsum(lengths) - lengths)
        return Lists.of_lengths(
            lengths, self.tokens[np.arange(lengths.sum()) + np.repeat(shifts, lengths)]
        )

    def without_one(self) -> "Lists":
        """Every way to leave one token out of a list of several."""
        lengths = self.lengths
        copies = np.where(lengths > 1, lengths, 0)
        each = self.take(np.repeat(np.arange(len(lengths)), copies))
        left_out = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
        return Lists.of_lengths(
            each.lengths - 1, np.delete(each.tokens, each.offsets[:-1] + left_out)
        )

    def distinct(self) -> "Lists":
        return self.take(np.unique(self.as_trie()[1], return_index=True)[1])

    def as_trie(self) -> tuple[Int32s, Ints]:
        """The trie of these lists and their prefixes, with counts of 0, and each list's node."""
        lengths, alphabet = self.lengths, int(self.tokens.max(initial=0)) + 1
        rows, place = np.arange(len(lengths)), np.zeros(len(lengths), np.int64)
        levels: list[tuple[Ints, Ints]] = []  # each depth's parents and tokens
        while len(rows := rows[lengths[rows] > len(levels)]):
            edges = place[rows] * alphabet + self.tokens[self.offsets[rows] + len(levels)]
            edges, place[rows] = np.unique(edges, return_inverse=True)
            levels.append(np.divmod(edges, alphabet))

        sizes = [np.ones(len(parents), np.int64) for parents, _ in levels]
        for depth in range(len(levels) - 1, 0, -1):
            np.add.at(sizes[depth - 1], levels[depth][0], sizes[depth])
        nodes = np.zeros((sum(map(len, sizes)), 3), np.int32)
        numbers, node_of_list = np.array([-1]), np.full(len(lengths), -1)
        for depth, ((parents, tokens), size) in enumerate(zip(levels, sizes, strict=True), 1):
            before = np.cumsum(size) - size
            numbers = numbers[parents] + 1 + before - before[np.searchsorted(parents, parents)]
            nodes[numbers, 0], nodes[numbers, 1] = depth, tokens
            node_of_list[lengths == depth] = numbers[place[lengths == depth]]
        return nodes, node_of_list
