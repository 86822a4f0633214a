"""How one file writes its ids, numbers and times, worked out from its rows."""

from functools import cache
from typing import Literal, NamedTuple
from zoneinfo import available_timezones

from lodeflow.config.sources import Reading
from lodeflow.errors import InputError
from lodeflow.ingest.cells import Cells
from lodeflow.store.database import literal, script

DateOrder = Literal["day_first", "month_first", "year_first"]
DecimalMark = Literal["point", "comma", "presumed point"]
# Evidence that is outnumbered so many times is a few bad rows, not a second convention.
CLEAR_MAJORITY = 10
NAME_THE_MARK = "Add `decimal_mark: point` or `decimal_mark: comma`."


class UnsettledDatesError(InputError):
    """Dates that read both ways. Another file of the source may yet settle them."""


class IdHabit(NamedTuple):
    are_floats: bool  # a spreadsheet wrote 17850 as 17850.0
    are_numbers: bool

    def read(self, text: str, *, may_be_missing: bool = False) -> str:
        """The id in SQL. Among numbered customers, NA and NULL stand for nobody."""
        id = f"whole_id({text})" if self.are_floats else f"tidy({text})"
        if not may_be_missing:
            return id
        is_nobody = f"{'is_missing' if self.are_numbers else 'is_null_word'}({text})"
        return f"CASE WHEN starts_with_digit({text}) OR NOT {is_nobody} THEN {id} END"

    def is_broken_by(self, text: str) -> str:
        """In SQL, whether a row that the evidence did not include contradicts it."""
        if not self.are_floats:
            return f"suffix({text}, '0') AND (suffix({text}, '.0') OR suffix({text}, ',0'))"
        is_plain_number = f"whole_id({text}) = tidy({text}) AND try_cast({text} AS DOUBLE) NOTNULL"
        return f"CASE WHEN NOT suffix({text}, '.0') THEN {is_plain_number} END"


def is_a_name(text: str) -> str:
    """In SQL, whether an id is no number, so that NA may be somebody's name too."""
    return (
        f"CASE WHEN is_blank({text}) THEN false "
        f"WHEN try_cast({text} AS DOUBLE) IS NULL THEN NOT is_missing({text}) END"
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
) -> dict[int, DecimalMark]:
    """The decimal mark of each text column among `places`, where any number shows one."""
    places = [place for place in places if cells.is_text(place)]
    if reading.decimal_mark or not places:
        return dict.fromkeys(places, reading.decimal_mark or "point")
    texts = ", ".join(map(cells.text, places))
    query = script("staging/number_evidence", places=places, texts=texts, rows=rows)
    found = cells.database.rows(query)
    of_file = _clear_mark(sum(row[1] for row in found), sum(row[2] for row in found))
    marks: dict[int, DecimalMark] = {}
    for place, points, commas, doubtful_point, doubtful_comma in found:
        is_number_cell = cells.grid.has_number_cells and doubtful_point and not doubtful_comma
        if mark := _clear_mark(points, commas) or ("point" if is_number_cell else of_file):
            marks[place] = mark
        elif cells.is_whole:
            if doubtful := doubtful_comma or (
                cells.grid.may_have_decimal_commas and doubtful_point
            ):
                raise cells.grid.file.error(
                    f"in {doubtful} the mark may be the decimal mark or set off thousands, and the "
                    f"other rows do not settle it. {NAME_THE_MARK}"
                )
            marks[place] = "comma" if commas > points else "point" if points else "presumed point"
    unmarked = set(places) - {row[0] for row in found}
    return marks | dict.fromkeys(
        unmarked if of_file and not cells.is_whole else (), of_file or "point"
    )


def _clear_mark(points: int, commas: int) -> DecimalMark | None:
    if max(points, commas) <= CLEAR_MAJORITY * min(points, commas):
        return None
    return "point" if points > commas else "comma"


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
    if not cells.is_whole or known == "year_first":
        return TimeHabit(True, known if cells.is_whole else None, are_numbers)

    day, month = found["day_first"], found["month_first"]
    own: DateOrder | None = "day_first" if day > month else "month_first" if month > day else None
    place = f'{file.name}, column "{column}"'
    if found["may_have_year_first"] and not reading.date_order:
        raise InputError(
            f"{place}: dates such as {found['short_example']} make most sense with the year first. "
            "Add `date_order: year_first`, or else `day_first` or `month_first`."
        )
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
