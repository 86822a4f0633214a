"""Questions about a pattern's subsets, answered by walking a trie whose siblings are in order."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.compiling import allocating, empty, inner, lean, zeros
from lodeflow.patterns.lists import Lists
from lodeflow.patterns.search import Output

ROOT, ABSENT = -1, -2
NOT_REDUNDANT, REDUNDANT, UNKNOWN = 0, 1, 2


class Links(NamedTuple):
    """A trie with its edges. The children of node `n` are `children[starts[n+1]:starts[n+2]]`."""

    nodes: Int32s
    parents: Int32s
    starts: Int32s
    children: Int32s
    child_tokens: Int32s
    roots: Int32s  # by token, which spares most walks their longest search
    deepest: int

    def work(self) -> Ints:
        """Rows with room for any path, for one call of a kernel."""
        return np.full((7 + self.deepest, self.deepest + 1), ABSENT)


class Confidence(NamedTuple):
    """The least confidence as a fraction, so that the comparison is exact."""

    numerator: int
    denominator: int


@allocating
def link(nodes: Int32s) -> Links:
    """Find each node's parent and children."""
    parents = empty(len(nodes), np.int32)
    starts = zeros(len(nodes) + 3, np.int32)
    deepest = highest_token = 0
    for node in range(len(nodes)):
        parent = node - 1
        while parent != ROOT and nodes[parent, 0] >= nodes[node, 0]:
            parent = parents[parent]
        parents[node] = parent
        starts[parent + 3] += 1
        deepest, highest_token = max(deepest, nodes[node, 0]), max(highest_token, nodes[node, 1])
    for place in range(1, len(starts)):
        starts[place] += starts[place - 1]
    children = empty(len(nodes), np.int32)
    child_tokens = empty(len(nodes), np.int32)
    roots = empty(highest_token + 1, np.int32)
    for token in range(len(roots)):
        roots[token] = ABSENT
    for node in range(len(nodes)):
        place = starts[parents[node] + 2]
        starts[parents[node] + 2] += 1
        children[place], child_tokens[place] = node, nodes[node, 1]
        if parents[node] == ROOT:
            roots[nodes[node, 1]] = node
    return Links(nodes, parents, starts, children, child_tokens, roots, deepest)


@inner
def _child(links: Links, node: int, token: int | np.int64) -> int:
    if node < 0:
        return links.roots[token] if node == ROOT and token < len(links.roots) else ABSENT
    low = np.uint64(links.starts[np.uint64(node + 1)])
    size = np.uint64(links.starts[np.uint64(node + 2)]) - low
    if size == 0:
        return ABSENT
    while size > 1:
        half = size >> np.uint64(1)
        low += half * np.uint64(links.child_tokens[low + half] <= token)
        size -= half
    return links.children[low] if links.child_tokens[low] == token else ABSENT


@inner
def _read_path(links: Links, node: int | np.int64, tokens: Ints, prefixes: Ints) -> int:
    """Write a node's tokens, and the nodes of its prefixes from the empty one on."""
    length: int = links.nodes[node, 0] + 0  # as a 64-bit number
    prefixes[0] = ROOT
    for place in range(length - 1, -1, -1):
        tokens[place], prefixes[place + 1] = links.nodes[node, 1], node
        node = links.parents[node]
    return length


@allocating
def find(links: Links, lists: Lists) -> Ints:
    """The node of each list, or a negative number."""
    found = empty(len(lists.offsets) - 1, np.int64)
    for row in range(len(found)):
        found[row] = ROOT
        for place in range(lists.offsets[row], lists.offsets[row + 1]):
            found[row] = _child(links, found[row], np.int64(lists.tokens[place]))
    return found


@allocating
def extendable(links: Links, joined: int, at_equal_count: bool) -> Bools:
    """Which patterns the trie also has with one more item, at any count or at the same.

    In a sequence, a token from `joined` on shares its element with the token before it.
    """
    marks = zeros(len(links.nodes), np.bool_)
    tokens, prefixes = empty(links.deepest, np.int64), empty(links.deepest + 1, np.int64)
    for node in range(len(links.nodes)):
        length = _read_path(links, node, tokens, prefixes)
        for dropped in range(length):
            shorter = prefixes[dropped]
            for place in range(dropped + 1, length):
                now_opens = place == dropped + 1 and tokens[dropped] < joined <= tokens[place]
                shorter = _child(links, shorter, tokens[place] - joined * now_opens)
            if shorter >= 0 and (
                not at_equal_count or links.nodes[shorter, 2] == links.nodes[node, 2]
            ):
                marks[shorter] = True
    return marks


@lean
def split_itemsets(
    links: Links,
    itemsets: Ints,
    least: Confidence,
    max_consequent: int,
    work: Ints,
    out: Output,
) -> int:
    """Write the nodes (itemset, antecedent, consequent) of the strong rules of `itemsets`."""
    nodes = links.nodes
    rows, halt = out
    tokens, prefixes = work[0], work[1]
    # The consequent grows from left to right. For each of its sizes: the next place to try, the
    # consequent's node, and the node of the antecedent's items before that place.
    places, consequents, heads = work[2], work[3], work[4]
    # The prefix `known[d]` without its item at place `p` is `without[d, p]`.
    known, without = work[5], work[6:]
    written = 0
    for itemset in itemsets:
        length = _read_path(links, itemset, tokens, prefixes)
        for depth in range(1, length + 1):
            if known[depth] != prefixes[depth]:
                known[depth], without[depth, depth - 1] = prefixes[depth], prefixes[depth - 1]
                for gap in range(depth - 1):
                    without[depth, gap] = _child(links, without[depth - 1, gap], tokens[depth - 1])
        largest = min(max_consequent, length - 1)
        size = 0 if largest else -1
        places[0], consequents[0], heads[0] = 0, ROOT, ROOT
        while size >= 0:
            place = places[size]
            if place == length:
                size -= 1
                continue
            head = heads[size]
            antecedent = head if size else without[length, place]
            for later in range(place + 1, length if size else 0):
                antecedent = _child(links, antecedent, tokens[later])
            places[size] += 1
            heads[size] = _child(links, head, tokens[place]) if size else prefixes[place + 1]
            # A larger consequent has a commoner antecedent, so a weak rule ends its branch.
            if nodes[itemset, 2] * least.denominator < nodes[antecedent, 2] * least.numerator:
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


@lean
def judge_redundancy(
    links: Links, splits: Int32s, verdicts: Int32s, work: Ints, halt: Bools
) -> None:
    """Say of each rule whether a smaller antecedent gives its consequent as confidently.

    It is UNKNOWN if no such antecedent is in the trie, but not all of them are.
    """
    nodes = links.nodes
    tokens, prefixes, is_left, pending = work[0], work[1], work[2], work[3:]
    for rule in range(len(splits)):
        verdict = NOT_REDUNDANT
        both, left = np.int64(nodes[splits[rule, 0], 2]), np.int64(nodes[splits[rule, 1], 2])
        left_length = nodes[splits[rule, 1], 0]
        length = _read_path(links, np.int64(splits[rule, 0]), tokens, prefixes)
        right = splits[rule, 2]
        for place in range(length - 1, -1, -1):
            is_left[place] = right == ROOT or nodes[right, 1] != tokens[place]
            right = right if is_left[place] else links.parents[right]

        # Leaving out one item nearly always decides it, so all subsets are tried only after that.
        for attempt in range(min(left_length - 1, 2)):
            most_dropped = left_length - 1 if attempt else 1
            pending[0, 0], pending[1, 0], pending[2, 0], pending[3, 0] = 0, ROOT, ROOT, 0
            waiting = 1
            while waiting and verdict != REDUNDANT and not halt[0]:
                waiting -= 1
                first, whole, part = pending[0, waiting], pending[1, waiting], pending[2, waiting]
                dropped = pending[3, waiting]
                for place in range(first, length):
                    if is_left[place] and dropped < most_dropped and whole != ABSENT:
                        pending[0, waiting], pending[1, waiting] = place + 1, whole
                        pending[2, waiting], pending[3, waiting] = part, dropped + 1
                        waiting += 1
                    whole = _child(links, whole, tokens[place]) if dropped else prefixes[place + 1]
                    part = _child(links, part, tokens[place]) if is_left[place] else part
                if whole == ABSENT or part == ABSENT:
                    verdict = UNKNOWN
                elif dropped and nodes[whole, 2] * left >= both * nodes[part, 2]:
                    verdict = REDUNDANT
        verdicts[rule] = verdict
