"""Dates in the future and far from all others, from which recency and churn would count back."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from lodeflow.errors import InputError
from lodeflow.store.database import Database
from lodeflow.store.records import now

# Data that runs on into the future without such a gap is simulated, and not mistyped.
LEAST_GAP = timedelta(days=60)
USUAL_GAPS = 20


def first_stray_day(
    database: Database, lines: str, first: datetime | None, last: datetime | None
) -> date | None:
    """Among the scan `lines`, whose times run from `first` to `last`."""
    if not (first and last and first.date() <= _tomorrow() < last.date()):
        return None
    days = database.rows(f"SELECT DISTINCT occurred_at::DATE FROM {lines} WHERE fate IS NULL")
    return _first_stray((day, day) for (day,) in days)


def refuse_stray_files(periods: list[tuple[str, datetime, datetime]]) -> None:
    """`periods` has each file's name, and its first and last time."""
    if stray := _first_stray((first.date(), last.date()) for _, first, last in periods):
        name = next(name for name, first, _ in periods if first.date() == stray)
        raise InputError(
            f"{name} begins on {stray}, which lies in the future, long after the other files. "
            "Mend its dates, or list it under `ignore`."
        )


def _first_stray(periods: Iterable[tuple[date, date]]) -> date | None:
    ordered, tomorrow = sorted(periods), _tomorrow()
    if not ordered or ordered[0][0] > tomorrow:
        return None
    reached, idle = ordered[0][1], timedelta(0)
    for gaps, (first, last) in enumerate(ordered[1:]):
        gap, usual = max(first - reached, timedelta(0)), idle / max(gaps, 1)
        if first > tomorrow and gap > max(LEAST_GAP, USUAL_GAPS * usual):
            return first
        reached, idle = max(reached, last), idle + gap
    return None


def _tomorrow() -> date:
    return now().date() + timedelta(days=1)
