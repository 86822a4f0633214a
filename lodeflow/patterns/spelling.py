"""Codes as Arrow's plain text, which pandas needs, three times as fast as Arrow's own `take`."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from lodeflow.arrays import Words
from lodeflow.compiling import lean
from lodeflow.patterns.runs import runs_of
from lodeflow.sharing import share

Codes = NDArray[np.uint32]


class Lexicon(NamedTuple):
    starts: Words
    sizes: Words
    letters: NDArray[np.uint8]
    words: Words  # the same bytes, as the word that starts at each


class Page(NamedTuple):
    ends: NDArray[Any]
    letters: NDArray[np.uint8]
    words: Words


def spelled(lists: pa.Array, texts: pl.Series) -> pa.Array:
    """Lists, however deep, with each code replaced by its text."""
    if pa.types.is_nested(lists.type):
        return pa.LargeListArray.from_arrays(lists.offsets, spelled(lists.values, texts))
    _, starts, source = (plain := texts.rechunk().to_arrow()).buffers()
    starts = np.frombuffer(starts, np.uint64, len(plain) + 1, 8 * plain.offset)
    padded = np.frombuffer(bytes(source) + bytes(16), np.uint8)
    lexicon = Lexicon(starts, np.diff(starts), padded, _words_of(padded))

    codes = lists.to_numpy()
    runs = runs_of(len(codes))
    bounds = np.cumsum([0, *share(lambda rows: _size(codes[rows], lexicon.sizes), runs)])
    # Narrow offsets are less to write, and mostly they are more than the letters.
    kind, width = (pa.string(), np.int32) if bounds[-1] < 2**31 else (pa.large_string(), np.int64)
    offsets, letters = np.zeros(len(codes) + 1, width), np.empty(bounds[-1] + 16, np.uint8)

    def fill(rows: slice, first: int, limit: int) -> None:
        _write(
            codes[rows], lexicon, first, limit, Page(offsets[1:][rows], letters, _words_of(letters))
        )

    share(fill, runs, bounds[:-1], bounds[1:])
    return pa.Array.from_buffers(kind, len(codes), [None, *map(pa.py_buffer, (offsets, letters))])


def _words_of(letters: NDArray[np.uint8]) -> Words:
    return np.ndarray(len(letters) - 7, np.uint64, letters, strides=[1])


@lean
def _size(codes: Codes, sizes: Words) -> int:
    total = 0
    for code in codes:
        total += sizes[code]
    return total


@lean
def _write(codes: Codes, lexicon: Lexicon, first: int, limit: int, page: Page) -> None:
    """Copy whole words, each text over the surplus of the one before."""
    starts, sizes, source_letters, words = lexicon
    ends, letters, target = page
    end, eight = np.uint64(first), np.uint64(8)
    for row in range(len(codes)):
        word, place = starts[codes[row]], end
        end += sizes[codes[row]]
        ends[row] = end
        if end + eight > np.uint64(limit):  # The surplus must not spill into another thread's part.
            for letter in range(end - place):
                letters[place + letter] = source_letters[word + letter]
            continue
        while place < end:
            target[place] = words[word]
            place, word = place + eight, word + eight
