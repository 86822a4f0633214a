"""Which files may share baskets or lines, by the ranges of their ids and times."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lodeflow.ingest.staging import Part


def overlaps(ours: Sequence[Part], theirs: Sequence[Part], *, in_time: bool = False) -> list[int]:
    """For each of `ours`, how many of `theirs` it overlaps in ids and, if asked, in time too."""
    parts = [*ours, *theirs]
    ranges = [_ranked([(part.first_id, part.last_id) for part in parts])]
    if in_time and any(part.first_time for part in parts):
        ranges.append(_ranked([(part.first_time, part.last_time) for part in parts]))
    firsts, lasts = np.stack(ranges, axis=1)
    starts, ends = firsts[:, len(ours) :], lasts[:, len(ours) :]
    return [
        int(((starts <= lasts[:, [place]]) & (firsts[:, [place]] <= ends)).all(axis=0).sum())
        for place in range(len(ours))
    ]


def _ranked(ranges: list[tuple[Any, Any]]) -> np.ndarray:
    """The firsts and the lasts as integers. A range of nothing overlaps none."""
    values = sorted({value for pair in ranges for value in pair} - {None})
    rank = {value: place for place, value in enumerate(values)}
    pairs = [(rank.get(first, len(rank)), rank.get(last, -1)) for first, last in ranges]
    return np.array(pairs, np.int32).reshape(-1, 2).T
