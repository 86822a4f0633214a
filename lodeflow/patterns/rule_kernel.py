"""Strong rules from a trie of frequent itemsets."""

from typing import NamedTuple

import numpy as np
from numba import njit

from lodeflow.patterns.arrays import Int32s
from lodeflow.patterns.itemset_kernel import LONGEST
from lodeflow.patterns.search import Output

ROOT = -1


class Links(NamedTuple):
    """A trie with its edges. The children of node `n` are `children[starts[n+1]:starts[n+2]]`."""

    nodes: Int32s
    parents: Int32s
    starts: Int32s
    children: Int32s
    child_tokens: Int32s


class Strength(NamedTuple):
    """The least confidence as a fraction, so that the comparison is exact."""

    numerator: int
    denominator: int
    max_consequent: int


@njit(nogil=True, cache=True)
def link(nodes: Int32s) -> Links:
    """Find each node's parent and children."""
    parents = np.empty(len(nodes), np.int32)
    starts = np.zeros(len(nodes) + 3, np.int32)
    path = np.empty(LONGEST + 1, np.int32)
    path[0] = ROOT
    for node in range(len(nodes)):
        depth = nodes[node, 0]
        path[depth] = node
        parents[node] = path[depth - 1]
        starts[parents[node] + 3] += 1
    for place in range(1, len(starts)):
        starts[place] += starts[place - 1]
    children = np.empty(len(nodes), np.int32)
    child_tokens = np.empty(len(nodes), np.int32)
    for node in range(len(nodes)):
        place = starts[parents[node] + 2]
        starts[parents[node] + 2] += 1
        children[place] = node
        child_tokens[place] = nodes[node, 1]
    return Links(nodes, parents, starts, children, child_tokens)


@njit(nogil=True, cache=True, inline="always")
def _child(links: Links, node: int, token: int) -> int:
    """Every subset of a frequent itemset is frequent, so the child is always there."""
    if node == ROOT:
        return int(links.children[token])
    low = links.starts[node + 1]
    size = links.starts[node + 2] - low
    while size > 1:
        half = size >> 1
        low += half * (links.child_tokens[low + half] <= token)
        size -= half
    return int(links.children[low])


@njit(nogil=True, cache=True)
def split_itemsets(links: Links, piece: tuple[int, int], strength: Strength, out: Output) -> int:
    """Write the nodes (itemset, antecedent, consequent) of the strong rules of `piece`."""
    nodes = links.nodes
    rows, halt = out
    tokens = np.empty(LONGEST, np.int32)
    prefixes = np.empty(LONGEST, np.int32)
    # The consequent grows from left to right. For each of its sizes: the next place to try, the
    # consequent's node, and the node of the antecedent's items before that place.
    places = np.empty(LONGEST + 1, np.int64)
    consequents = np.empty(LONGEST + 1, np.int64)
    heads = np.empty(LONGEST + 1, np.int64)
    written = 0
    for itemset in range(piece[0], piece[1]):
        length = nodes[itemset, 0]
        node = itemset
        for place in range(length - 1, -1, -1):
            tokens[place], prefixes[place] = nodes[node, 1], node
            node = links.parents[node]
        largest = min(strength.max_consequent, length - 1)
        size = 0 if largest else -1
        places[0], consequents[0], heads[0] = 0, ROOT, ROOT
        while size >= 0:
            place = places[size]
            if place == length:
                size -= 1
                continue
            head = antecedent = heads[size]
            for later in range(place + 1, length):
                antecedent = _child(links, antecedent, tokens[later])
            places[size] += 1
            heads[size] = _child(links, head, tokens[place]) if size else prefixes[place]
            # A larger consequent has a commoner antecedent, so a weak rule ends its branch.
            if nodes[itemset, 2] * strength.denominator < nodes[antecedent, 2] * strength.numerator:
                continue
            if written == len(rows) or halt[0]:
                return -1
            consequent = _child(links, consequents[size], tokens[place])
            rows[written, 0], rows[written, 1], rows[written, 2] = itemset, antecedent, consequent
            written += 1
            if size + 1 < largest:
                size += 1
                places[size], consequents[size], heads[size] = place + 1, consequent, head
    return written
