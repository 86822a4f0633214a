"""Codes as Arrow's plain text, which pandas needs, three times as fast as Arrow's own `take`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lodeflow import threads
from lodeflow.compiling import lean
from lodeflow.patterns.arrays import Int64s, Words

Codes = NDArray[np.uint32]


class Lexicon(NamedTuple):
    """Texts padded to whole words of eight bytes."""

    words: Words
    starts: Words  # in words
    sizes: Words  # in bytes


class Page(NamedTuple):
    ends: Int64s
    letters: NDArray[np.uint8]
    words: Words  # the same bytes, as the word that starts at each


def spelled(lists: pa.Array, texts: list[str]) -> pa.Array:
    """Lists, however deep, with each code replaced by its text."""
    if pa.types.is_nested(lists.type):
        return pa.LargeListArray.from_arrays(lists.offsets, spelled(lists.values, texts))
    encoded = [text.encode() for text in texts]
    sizes = np.array(list(map(len, encoded)), np.uint64)
    padded = b"".join(text.ljust(len(text) // 8 * 8 + 8) for text in encoded)
    starts = np.cumsum(sizes // 8 + 1) - (sizes // 8 + 1)
    lexicon = Lexicon(np.frombuffer(padded, np.uint64), starts, sizes)

    codes = lists.to_numpy()
    pieces = [slice(*piece) for piece in threads.split(len(codes))]
    bounds = np.cumsum([0, *threads.pool().map(lambda rows: _size(codes[rows], sizes), pieces)])
    offsets, letters = np.zeros(len(codes) + 1, np.int64), np.empty(bounds[-1] + 16, np.uint8)
    words = np.ndarray(len(letters) - 7, np.uint64, letters, strides=[1])

    def fill(rows: slice, first: int, limit: int) -> None:
        _write(codes[rows], lexicon, first, limit, Page(offsets[1:][rows], letters, words))

    list(threads.pool().map(fill, pieces, bounds, bounds[1:]))
    return pa.LargeStringArray.from_buffers(
        len(codes), pa.py_buffer(offsets), pa.py_buffer(letters)
    )


@lean
def _size(codes: Codes, sizes: Words) -> int:
    total = 0
    for code in codes:
        total += int(np.int64(sizes[code]))
    return total


@lean
def _write(codes: Codes, lexicon: Lexicon, first: int, limit: int, page: Page) -> None:
    """Copy whole words, each text over the padding of the one before."""
    words, starts, sizes = lexicon
    ends, letters, target = page
    source_letters, end, eight = words.view(np.uint8), np.uint64(first), np.uint64(8)
    for row in range(len(codes)):
        word, place = starts[codes[row]], end
        end += sizes[codes[row]]
        ends[row] = end
        if end + eight > np.uint64(limit):  # Padding must not spill into another thread's part.
            for letter in range(end - place):
                letters[place + letter] = source_letters[eight * word + letter]
            continue
        while place < end:
            target[place] = words[word]
            place, word = place + eight, word + np.uint64(1)
