"""What is usual for a source: the days on which it trades, its deliveries, and its rows a day."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from statistics import median

WEEKS = 8
LEAST_WEEKS = 3  # of one weekday, before its row count can be judged
DELIVERIES = 12


@dataclass(frozen=True)
class Rhythm:
    rows: Mapping[date, int]  # of each day that has any
    closed: Collection[date] = ()

    def is_open(self, day: date) -> bool:
        """Whether there should be rows: judged by its weekday lately, and its date a year ago."""
        if day in self.closed:
            return False
        if not self._weekdays:  # as with monthly figures, whose waits then count every day
            return True
        year_ago = day.replace(year=day.year - 1, day=min(day.day, 28 if day.month == 2 else 31))
        was_holiday = (
            min(self.rows) < year_ago < max(self.rows)
            and year_ago not in self.rows
            and year_ago.weekday() in self._weekdays
        )
        return day.weekday() in self._weekdays and not was_holiday

    def open_days(self, after: date, before: date) -> int:
        """How many lie strictly between two days."""
        between = range(1, min((before - after).days, 366))
        return sum(self.is_open(after + timedelta(days)) for days in between)

    def usual_wait(self, delivery_ends: Collection[date]) -> int:
        """The open days from one delivery's last day to the next one's: 1 for daily files."""
        ends = sorted(set(delivery_ends))[-DELIVERIES:]
        waits = sorted(self.open_days(earlier, later) + 1 for earlier, later in pairwise(ends))
        return waits[len(waits) // 2] if waits else 1

    def longest_gap(self) -> int:
        """The most open days in a row that had no rows, lately."""
        days = sorted(self.rows)[-7 * WEEKS :]
        return max((self.open_days(*pair) for pair in pairwise(days)), default=0)

    def usual_rows(self, day: date) -> tuple[int, int] | None:
        """The median and the least of that weekday's rows in the weeks before, if it is known."""
        counts = [self.rows[earlier] for earlier in _weeks_before(day) if earlier in self.rows]
        return (round(median(counts)), min(counts)) if len(counts) >= LEAST_WEEKS else None

    @cached_property
    def _weekdays(self) -> set[int]:
        """Those with rows in at least half of the latest weeks."""
        first, last = min(self.rows), max(self.rows)
        usual = set()
        for upcoming in (last + timedelta(days) for days in range(1, 8)):
            days = [day for day in _weeks_before(upcoming) if day >= first]
            if 2 * sum(day in self.rows for day in days) >= len(days):
                usual.add(upcoming.weekday())
        return usual


def _weeks_before(day: date) -> Iterator[date]:
    return (day - timedelta(weeks=weeks) for weeks in range(1, WEEKS + 1))
