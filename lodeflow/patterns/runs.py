"""The rows of a table, cut into a run for each thread where that pays."""

from lodeflow import threads

WORTH_A_THREAD = 30_000  # rows, which take about as long as waking one


def runs_of(rows: int) -> list[slice]:
    pieces = threads.split(rows) if rows >= WORTH_A_THREAD else [(0, rows)][:rows]
    return [slice(*piece) for piece in pieces]
