"""Lines grouped into sets: the items of each basket, or of each moment in a sequence."""

from typing import NamedTuple

import numpy as np

from lodeflow.arrays import Floats, Int32s, Ints
from lodeflow.compiling import allocating, empty, zeros

MONEY_UNITS = 1_000_000  # money is summed in whole millionths, so that order changes no sum


class Groups(NamedTuple):
    """Group `g` is `members[starts[g]:starts[g + 1]]`."""

    starts: Ints
    members: Int32s


@allocating
def group_distinct(keys: Int32s, members: Int32s, key_count: int, member_count: int) -> Groups:
    """Gather each key's distinct members, in the order in which they first appear."""
    ends = zeros(key_count + 1, np.int64)
    for key in keys:
        ends[key + 1] += 1
    for key in range(key_count):
        ends[key + 1] += ends[key]
    gathered = empty(len(keys), np.int32)
    for line in range(len(keys)):
        gathered[ends[keys[line]]] = members[line]
        ends[keys[line]] += 1

    starts = zeros(key_count + 1, np.int64)
    last_key = zeros(member_count, np.int32)
    read = kept = 0
    for key in range(key_count):
        for position in range(read, ends[key]):
            member = gathered[position]
            gathered[kept] = member
            kept += last_key[member] != key + 1
            last_key[member] = key + 1
        read = ends[key]
        starts[key + 1] = kept
    return Groups(starts, gathered[:kept])


@allocating
def invert(groups: Groups, chosen: Ints, member_count: int, padding: int) -> Groups:
    """For each member, the places in `chosen` of the groups that hold it, in rising order.

    `padding` unused slots follow the last list.
    """
    starts = zeros(member_count + 2, np.int64)
    for group in chosen:
        for position in range(groups.starts[group], groups.starts[group + 1]):
            starts[groups.members[position] + 2] += 1
    for member in range(member_count):
        starts[member + 2] += starts[member + 1]
    places = empty(starts[-1] + padding, np.int32)
    for place in range(len(chosen)):
        for position in range(groups.starts[chosen[place]], groups.starts[chosen[place] + 1]):
            cursor = groups.members[position] + 1
            places[starts[cursor]] = place
            starts[cursor] += 1
    return Groups(starts[:-1], places)


@allocating
def totals_of(
    groups: Groups, lines: Groups, members: Int32s, amounts: Floats, member_count: int
) -> Ints:
    """For each entry of `groups`, its lines' amounts in MONEY_UNITS. `lines` are each key's."""
    totals, entry_of = zeros(len(groups.members), np.int64), empty(member_count, np.int64)
    for key in range(len(groups.starts) - 1):
        for entry in range(groups.starts[key], groups.starts[key + 1]):
            entry_of[groups.members[entry]] = entry
        for line in lines.members[lines.starts[key] : lines.starts[key + 1]]:
            totals[entry_of[members[line]]] += round(amounts[line] * MONEY_UNITS)
    return totals


@allocating
def invert_values(groups: Groups, values: Ints, chosen: Ints, cursors: Ints) -> Ints:
    """The entries' values, in the order of an `invert`. `cursors` are a copy of its `starts`."""
    inverted = empty(cursors[-1], np.int64)
    for group in chosen:
        for entry in range(groups.starts[group], groups.starts[group + 1]):
            inverted[cursors[groups.members[entry]]] = values[entry]
            cursors[groups.members[entry]] += 1
    return inverted
