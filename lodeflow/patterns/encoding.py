"""Columns of any type as small integer codes."""

from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow.arrays import Int32s, Ints, Words
from lodeflow.compiling import inner, lean
from lodeflow.patterns.cells import as_arrow
from lodeflow.patterns.tools import word_at

FIRST_BITS, MORE_BITS = 17, 3  # of the hash table's size: at first, and each time that it fills
# Arrow's view of a text is its size and the text, or if longer, its size, start, heap and offset.
LONGEST_IN_A_VIEW = 12
HALF, LOW_HALF, EIGHT = np.uint64(32), np.uint64(2**32 - 1), np.uint64(8)
SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Codes(NamedTuple):
    """A column in which `codes[row]` points into the distinct `values`."""

    codes: Int32s
    values: pl.Series


def encode(column: pl.Series) -> Codes:
    """Number the values of a column that has no nulls, in the order in which they first appear."""
    cells, heaps = _cells(column)
    cells.flags.writeable = False  # or each kind would be compiled for
    codes, bits = np.empty(len(cells), np.int32), min(FIRST_BITS, len(cells).bit_length() + 1)
    while True:
        slots, firsts = np.zeros(2**bits, np.int32), np.empty(2**bits // 2, np.int64)
        keys = np.empty((len(firsts), 2), np.uint64)
        if (count := _number(cells, heaps, (slots, keys, firsts), 64 - bits, codes)) >= 0:
            return Codes(codes, column[firsts[:count]])
        bits += MORE_BITS


def encode_items(column: pl.Series) -> Codes:
    """Like `encode`, but small whole numbers are their own codes, so some go unused."""
    if _is_integer(column) and not column.is_empty():
        numbers = column.to_numpy()
        if numbers.min() >= 0 and (highest := int(numbers.max())) < len(numbers):
            values = pl.Series(np.arange(highest + 1, dtype=numbers.dtype))
            return Codes(numbers.astype(np.int32), values)
    codes, values = encode(column)
    # Copied, since views of texts would keep the whole column alive in every result.
    return Codes(codes, pl.Series(values.to_arrow()) if values.dtype == pl.String else values)


def _is_integer(column: pl.Series) -> bool:
    return column.dtype.is_integer() and column.dtype not in (pl.Int128, pl.UInt128)


def _cells(column: pl.Series) -> tuple[Words, Words]:
    """A row of one word, or of a text's two, for each value; and the addresses of long texts."""
    if column.dtype == pl.String and len(column):
        views = as_arrow(column)
        _, cells, *heaps = views.buffers()
        words = np.frombuffer(cells, np.uint64, 2 * len(views), 16 * views.offset)
        addresses = [heap.address if heap else 0 for heap in heaps]
        return words.reshape(-1, 2), np.array(addresses, np.uint64)  # `words` keeps all alive
    numbers = column if _is_integer(column) else column.to_physical()
    if not _is_integer(numbers):
        numbers = numbers.rank("dense") if len(column) else pl.Series(dtype=pl.Int64)
    words = np.ascontiguousarray(numbers.to_numpy(), np.int64).view(np.uint64)
    return words.reshape(-1, 1), np.empty(0, np.uint64)


@lean
def _number(
    cells: Words, heaps: Words, table: tuple[Int32s, Words, Ints], shift: int, codes: Int32s
) -> int:
    """Write each row's code, and return how many there are, or -1 if the table gets half full."""
    slots, keys, firsts = table
    last, count, code = np.uint64(cells.shape[1] - 1), 0, 0
    for row in range(len(cells)):
        head, tail = cells[row, 0], cells[row, last]
        # Ids mostly come in runs.
        if row and head == cells[row - 1, 0] and tail == cells[row - 1, last]:
            codes[row] = code
            continue
        size, mixed = (head & LOW_HALF) * last, tail
        is_long = size > LONGEST_IN_A_VIEW
        if is_long:
            tail = heaps[tail & LOW_HALF] + (tail >> HALF)
            mixed, place = word_at(tail + size - EIGHT), np.uint64(0)
            while place + EIGHT < size:
                mixed, place = _stirred(mixed) + word_at(tail + place), place + EIGHT
        slot = (_stirred(_stirred(head) + mixed) * SCATTER) >> np.uint64(shift)
        while slots[slot]:
            known = keys[np.uint64(slots[slot] - 1)]
            if known[0] == head and (known[1] == tail or (is_long and _same(known[1], tail, size))):
                break
            slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
        if not slots[slot]:
            if count == len(firsts):
                return -1
            keys[count, 0], keys[count, 1], firsts[count] = head, tail, row
            count += 1
            slots[slot] = count
        code = codes[row] = slots[slot] - 1
    return count


@inner
def _stirred(word: np.uint64) -> np.uint64:
    product = word * SCATTER
    return product ^ (product >> HALF)


@inner
def _same(one: np.uint64, other: np.uint64, size: np.uint64) -> bool:
    """Whether the texts at two addresses are equal. The last word overlaps the one before it."""
    differs, place = word_at(one + size - EIGHT) ^ word_at(other + size - EIGHT), np.uint64(0)
    while place + EIGHT < size and not differs:
        differs, place = word_at(one + place) ^ word_at(other + place), place + EIGHT
    return not differs
