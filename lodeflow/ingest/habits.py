"""How one file writes its ids, numbers and times, worked out from its rows."""

from functools import cache
from typing import Literal, NamedTuple
from zoneinfo import available_timezones

from lodeflow.config.sources import Reading
from lodeflow.errors import InputError
from lodeflow.ingest.cells import Cells
from lodeflow.store.database import literal, script

DateOrder = Literal["day_first", "month_first"]
DecimalMark = Literal["point", "comma"]
# Evidence that is outnumbered so many times is a few bad rows, not a second convention.
CLEAR_MAJORITY = 10


class UnsettledDatesError(InputError):
    """Dates that read both ways. Another file of the source may yet settle them."""


class IdHabit(NamedTuple):
    has_values: bool
    are_floats: bool  # a spreadsheet wrote 17850 as 17850.0
    are_numbers: bool

    def read(self, text: str, *, may_be_missing: bool = False) -> str:
        """The id in SQL. Among numbered customers, NA and NULL stand for nobody."""
        id = f"whole_id({text})" if self.are_floats else f"tidy({text})"
        if may_be_missing and self.are_numbers:
            return (
                f"CASE WHEN ascii({text}) BETWEEN 48 AND 57 OR NOT is_missing({text}) THEN {id} END"
            )
        return id

    def is_broken_by(self, text: str, id: str) -> str:
        """In SQL, whether a row that the evidence did not include contradicts it."""
        if not self.has_values:
            return f"{id} IS NOT NULL"
        return (
            f"CASE WHEN NOT suffix({text}, '.0') THEN {id} = tidy({text}) END"
            if self.are_floats
            else "false"
        )


class TimeHabit(NamedTuple):
    has_odd_spellings: bool = False  # the table `times` says what they mean
    date_order: DateOrder | None = None  # set if any date depends on it
    are_numbers: bool = False  # and not all of them can be times


def study_ids(cells: Cells, rows: str, place: int, *, may_be_missing: bool = False) -> IdHabit:
    query = script(
        "staging/id_evidence", cell=cells.text(place), rows=rows, may_be_missing=may_be_missing
    )
    return IdHabit(**cells.database.record(query))


def study_numbers(
    cells: Cells, rows: str, places: list[int], reading: Reading
) -> DecimalMark | None:
    """The decimal mark of the text columns among `places`, or None if no number has one."""
    texts = [cells.text(place) for place in places if cells.is_text(place)]
    if reading.decimal_mark or not texts:
        return reading.decimal_mark
    found = cells.database.record(
        script("staging/number_evidence", numbers=", ".join(texts), rows=rows)
    )
    if found["point"] > CLEAR_MAJORITY * found["comma"]:
        return "point"
    if found["comma"] > CLEAR_MAJORITY * found["point"]:
        return "comma"
    if not cells.is_whole:
        return None
    is_continental = cells.grid.may_have_decimal_commas
    doubtful = found["ambiguous_example" if is_continental else "ambiguous_comma_example"]
    if doubtful:
        raise cells.grid.file.error(
            f"in {doubtful} the mark may be the decimal mark or set off thousands, and the other "
            "rows do not settle it. Add `decimal_mark: point` or `decimal_mark: comma`."
        )
    if found["comma"] > found["point"]:
        return "comma"
    return "point" if found["point"] or found["ambiguous_example"] else None


def study_times(
    cells: Cells, rows: str, column: str, reading: Reading, known: DateOrder | None
) -> TimeHabit:
    """Fill the table `times`, and choose the date order. `known` is the source's, if it has one."""
    database, file = cells.database, cells.grid.file
    counts = "count(plain_time(time_text)), count(tidy(time_text)) - count(plain_time(time_text))"
    ((plain, odd),) = database.rows(f"SELECT {counts} FROM ({rows})")
    if not odd:
        return TimeHabit()
    query = script("staging/times", rows=rows, zone=literal(reading.timezone))
    database.execute(query, {"zones": _zones()})
    found = database.record(script("staging/time_evidence"))
    are_numbers = not plain and found["positions"] > 0 and found["numbers"] > found["spellings"] / 2
    if not cells.is_whole:
        return TimeHabit(True, None, are_numbers)

    day, month = found["day_first"], found["month_first"]
    own: DateOrder | None = "day_first" if day > month else "month_first" if month > day else None
    place = f'{file.name}, column "{column}"'
    if min(day, month) * CLEAR_MAJORITY > max(day, month) and not reading.date_order:
        raise InputError(
            f"{place}: {found['day_first_example']} has the day first and "
            f"{found['month_first_example']} the month, so the other dates cannot be trusted. "
            "Export it again, or set `date_order` to reject the rows of the other kind."
        )
    if own and known and own != known:
        raise InputError(
            f"{place}: {found[f'{own}_example']} has the {own.replace('_', ' ')}, but the "
            f"source's `date_order` is {known}. Export the file again, or give it its own source."
        )
    if found["ambiguous_example"] and not (own or known):
        raise UnsettledDatesError(
            f"{place}: {found['ambiguous_example']} may have the day or the month first, and no "
            "row settles it. Add `date_order: day_first` or `date_order: month_first`."
        )
    return TimeHabit(True, own or (known if found["ambiguous_example"] else None), are_numbers)


@cache
def _zones() -> list[str]:
    return sorted(zone for zone in available_timezones() if "/" in zone)
