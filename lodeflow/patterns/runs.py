"""Plain loops over the rows of a table, cut into a run for each thread where that pays."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from lodeflow import threads

T = TypeVar("T")

WORTH_A_THREAD = 30_000  # rows, which take about as long as waking one


def runs_of(rows: int) -> list[slice]:
    pieces = threads.split(rows) if rows >= WORTH_A_THREAD else [(0, rows)][:rows]
    return [slice(*piece) for piece in pieces]


def across(work: Callable[..., T], runs: Sequence[slice], *more: Any) -> list[T]:
    """Like `map`, side by side if there are several runs."""
    return list((threads.pool().map if len(runs) > 1 else map)(work, runs, *more))
