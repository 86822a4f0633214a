"""Placing a network on a honeycomb, where no label covers another and no lines cross."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import count, product
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)
Cell = tuple[int, int]  # column and row, both even or both odd

COLUMNS = 11
AROUND = ((2, 0), (1, 1), (-1, 1), (-2, 0), (1, -1), (-1, -1))


def families(links: Sequence[tuple[Node, Node]], largest: int, nodes: int) -> list[list[Node]]:
    """Join nodes link by link, into groups of a bounded size and with a bounded total."""
    family: dict[Node, list[Node]] = {}
    for one, other in links:
        ours, theirs = family.get(one, [one]), family.get(other, [other])
        joined = ours + theirs
        if ours is not theirs and len(joined) <= largest and len({*family, *joined}) <= nodes:
            family |= dict.fromkeys(joined, joined)
    return list({id(group): group for group in family.values()}.values())


def are_adjacent(one: Cell, other: Cell) -> bool:
    return (one[0] - other[0], one[1] - other[1]) in AROUND


def place(groups: list[list[Node]], links: Sequence[tuple[Node, Node]]) -> dict[Node, Cell]:
    """A cell for each node that has room beside one that it is linked to."""
    partners: dict[Node, set[Node]] = {node: set() for group in groups for node in group}
    for one, other in links:
        if any(one in group and other in group for group in groups):
            partners[one].add(other)
            partners[other].add(one)
    cells: dict[Node, Cell] = {}
    for group in sorted(groups, key=len, reverse=True):
        shape, taken = _shape(group, partners), set(cells.values())
        cells |= next(moved for moved in _moves(shape) if taken.isdisjoint(moved.values()))
    return cells


def _shape(group: list[Node], partners: dict[Node, set[Node]]) -> dict[Node, Cell]:
    """Grow outwards from the hub, each time by the move that shows the most links."""
    cells = {max(group, key=lambda node: len(partners[node])): (0, 0)}

    def links_shown(move: tuple[Node, Cell]) -> int:
        return sum(are_adjacent(move[1], cells[near]) for near in partners[move[0]] & cells.keys())

    while True:
        border = [(x + dx, y + dy) for x, y in cells.values() for dx, dy in AROUND]
        free = [cell for cell in border if cell not in cells.values() and abs(cell[0]) < 5]
        moves = product((node for node in group if node not in cells), free)
        move = max(moves, key=links_shown, default=None)
        if not move or not links_shown(move):
            return cells
        cells[move[0]] = move[1]


def _moves(shape: dict[Node, Cell]) -> Iterator[dict[Node, Cell]]:
    """The shape at each place on the honeycomb, in reading order."""
    for row in count():
        for column in range(row % 2, COLUMNS, 2):
            moved = {node: (x + column, y + row) for node, (x, y) in shape.items()}
            if all(0 <= x < COLUMNS and y >= 0 for x, y in moved.values()):
                yield moved
