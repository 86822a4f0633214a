"""The SQL that casts one file's cells to typed values, and says why a row cannot be used."""

from datetime import date

import pyarrow as pa

from lodeflow.config.sources import ItemSource
from lodeflow.ingest import habits
from lodeflow.ingest.cells import Cells
from lodeflow.ingest.habits import DateOrder, TimeHabit
from lodeflow.ingest.readers import Roles
from lodeflow.store.database import identifier, literal, local_time, script

NUMBER_ROLES = ("quantity", "price", "amount")
MONEY = "DECIMAL(18, 6)"
# A placeholder such as 9999-12-31 would become the data's latest time, from which all counts back.
IS_NO_TIME = "occurred_at IS NULL OR occurred_at NOT BETWEEN '1900-01-02' AND '2200-01-01'"


def owner_of(source: ItemSource) -> str:
    """The role that says to whom or what a row belongs."""
    return "entity" if source.kind == "events" else "basket"


class Casting:
    """Builds the query `sql/staging/lines.sql` for one file, on the evidence of `cells`."""

    def __init__(
        self, cells: Cells, roles: Roles, source: ItemSource, date_order: DateOrder | None
    ) -> None:
        self._cells, self._source, self._owner = cells, source, owner_of(source)
        self._places = {role: list(map(cells.grid.place, names)) for role, names in roles.items()}
        self._values: dict[str, str] = {}
        self._reasons: list[tuple[str, str]] = []
        self._surprises = ["false"]
        self._time_text = self._spelled_time()
        self.time, self.has_positions = TimeHabit(), False
        self.marks: dict[int, habits.DecimalMark] = {}

        required = " AND ".join(
            f"NOT is_blank({self._text(role)})" for role in (self._owner, "item")
        )
        with_roles = ", ".join(sorted({f"c{p}" for some in self._places.values() for p in some}))
        self._rows = cells.narrowed(
            f"SELECT {with_roles}, {self._time_text} AS time_text FROM cells WHERE problem IS NULL "
            f"AND {required} AND NOT is_total({self._text(self._owner)}) AND NOT "
            f"{self._is_header()}"
        )
        self._read_time(date_order)
        # The evidence left out rows without ids, so that must be the reason which they are given.
        time_reasons, self._reasons = self._reasons, []
        self._read_ids()
        self._reasons += time_reasons
        self._read_numbers()

    def reject_from(self, day: date) -> None:
        """Take this day and all later ones for mistakes."""
        place = self._places["time"][0]
        self._reject(f"occurred_at >= '{day}'", place, "it lies in the future", self._text("time"))

    def query(self, extras: dict[str, int]) -> str:
        texts = ", ".join(map(self._cells.text, range(len(self._cells.grid.names))))
        owner, item = self._text(self._owner), self._text("item")
        required = [owner, item, *([self._text("time")] if "time" in self._places else [])]
        lacks_something = " OR ".join(f"is_blank({text})" for text in required)
        lacks_everything = " AND ".join(f"is_blank({text})" for text in required)
        numbers = (
            ", ".join(self._text(role) for role in NUMBER_ROLES if role in self._places) or "''"
        )
        has_total = f"list_bool_or(list_transform([{texts}], lambda text: is_total(text)))"
        undated = "occurred_at IS NULL" if self._source.kind == "transactions" else "true"
        is_total = f"is_total({owner}) OR (({lacks_something}) AND {undated} AND {has_total})"
        is_sum = f"{lacks_everything} AND regexp_matches(concat({numbers}), '\\d')"
        is_remark = f"concat({texts}) = c0::VARCHAR AND regexp_matches(c0::VARCHAR, '\\pL.* .')"
        if 0 in (*self._places["item"], *self._places.get("label", ())):
            is_remark += " AND contains(c0::VARCHAR, ':')"  # else it may be an item without its ids
        is_remark += " OR c0::VARCHAR = '```'"  # as copied from a chat or a README
        is_footer = f"problem IS NULL AND (({is_sum}) OR ({is_remark}))"
        return self._query(
            extras,
            texts=texts,
            is_header=self._is_header(),
            is_total=is_total if self._source.columns else "false",
            is_footer=is_footer if self._source.columns else "false",
        )

    def brief_query(self, extras: dict[str, int]) -> str:
        """Like `query`, but it tells only whether a row has a fate, and so reads fewer columns."""
        return self._query(
            extras, texts="''", is_header="false", is_total="false", is_footer="false"
        )

    def _query(self, extras: dict[str, int], **tests: str) -> str:
        # A total or a repeated header fails on its time, if there is one, at no cost to good rows.
        may_be_no_row = "false"
        if self._source.columns and "time" not in self._places:
            may_be_no_row = f"is_total({self._text(self._owner)}) OR {self._is_header()}"
        others = [f"{self._cells.text(p)} AS {identifier(n)}" for n, p in extras.items()]
        return script(
            "staging/lines",
            roles=", ".join(f"{value} AS {role}" for role, value in self._values.items()),
            time_text=self._time_text,
            join_times="LEFT JOIN times ON time_text = times.text" * self.time.has_odd_spellings,
            reasons=" ".join(f"WHEN {test} THEN {reason}" for test, reason in self._reasons),
            may_be_no_row=may_be_no_row,
            is_surprise="false" if self._cells.is_whole else " OR ".join(self._surprises),
            kept=", ".join([*self._values, *others]),
            **tests,
        )

    def _text(self, role: str) -> str:
        return self._cells.text(self._places[role][0])

    def _name(self, place: int) -> str:
        return self._cells.grid.names[place]

    def _is_header(self) -> str:
        same = [
            f"trim({self._text(role)}) = {literal(self._name(self._places[role][0]))}"
            for role in (self._owner, "item")
        ]
        may_be = f"contains({self._text('item')}, {literal(self._name(self._places['item'][0]))})"
        return f"CASE WHEN {may_be} THEN {' AND '.join(same)} ELSE false END"

    def _reject(self, test: str, place: int, cause: str, text: str | None = None) -> None:
        said = literal(f"{self._name(place)}: {cause}")
        self._reasons.append((test, f"concat({said}, ': ', left({text}, 100))" if text else said))

    def _spelled_time(self) -> str:
        places = self._places.get("time", [])
        if not places or (len(places) == 1 and _is_moment(self._cells.grid.types[places[0]])):
            return "NULL::VARCHAR"
        if len(places) == 1:
            return self._cells.text(places[0])
        texts = [f"tidy({self._cells.text(place)})" for place in places]
        # A date column may carry a midnight of its own beside the time column.
        texts[0] = f"regexp_replace({texts[0]}, '[ T](0?0:00(:00)?|12:00(:00)? AM)$', '')"
        return f"nullif(concat_ws(' ', {', '.join(texts)}), '')"

    def _read_time(self, date_order: DateOrder | None) -> None:
        self._values["occurred_at"] = "NULL::TIMESTAMP"
        if self._source.kind == "events":
            self._values["position"] = "NULL::DOUBLE"
        if "time" not in self._places:
            return
        place, zone = self._places["time"][0], literal(self._source.timezone)
        kind = self._cells.grid.types[place]
        if len(self._places["time"]) == 1 and _is_moment(kind):
            zone = literal("UTC") if getattr(kind, "tz", None) else zone
            self._values["occurred_at"] = f"in_utc(c{place}::TIMESTAMP, {zone})"
            self._reject(IS_NO_TIME, place, "not a date", f"c{place}::VARCHAR")
            return
        if self._source.columns:
            self.time = habits.study_times(
                self._cells, self._rows, self._name(place), self._source, date_order
            )
        self._reject("is_blank(time_text)", place, "it is blank")
        if self._source.kind == "events" and (self.time.are_numbers or not self._source.columns):
            self.has_positions = True
            self._values["position"] = "try_cast(replace(time_text, ',', '.') AS DOUBLE)"
            self._reject(
                "NOT coalesce(isfinite(position), false)", place, "not a number", "time_text"
            )
            return
        when = f"in_utc(plain_time(time_text), {zone})"
        if self.time.has_odd_spellings:
            when = f"coalesce({when}, times.{self.time.date_order or 'day_first'})"
        self._values["occurred_at"] = when
        self._surprises.append("occurred_at IS NULL AND NOT is_blank(time_text)")
        self._reject(IS_NO_TIME, place, "not a date", "time_text")

    def _read_ids(self) -> None:
        parts = [self._id_part(place) for place in self._places[self._owner]]
        escaped = [f"replace(replace({part}, '\\', '\\\\'), '|', '\\|')" for part in parts]
        self._values[self._owner] = parts[0] if len(parts) == 1 else " || '|' || ".join(escaped)
        (item,) = self._places["item"]
        self._values["item"] = self._id(item, as_written=True)
        self._reject("is_blank(item)", item, "it is blank")
        self._values["label"] = self._text("label") if "label" in self._places else "NULL::VARCHAR"
        if self._source.kind != "events":
            places = self._places.get("customer")
            self._values["customer"] = (
                self._id(places[0], may_be_missing=True) if places else "NULL::VARCHAR"
            )

    def _id_part(self, place: int) -> str:
        time_places = self._places.get("time", [])
        if place not in time_places[:1] or self.has_positions:
            part = self._id(place)
        else:  # By its meaning, since the next export may spell the date another way.
            local = local_time("occurred_at", self._source.timezone)
            is_day = len(time_places) > 1 or getattr(self._source.columns, "takes_date", False)
            day = f"({local})::DATE" if is_day else local
            return f"replace(({day})::VARCHAR, ' 00:00:00', '')"
        only = len(self._places[self._owner]) == 1
        self._reject(f"{self._owner if only else part} IS NULL", place, "it is blank")
        return part

    def _id(self, place: int, *, may_be_missing: bool = False, as_written: bool = False) -> str:
        text = self._cells.text(place)
        if not self._source.columns or pa.types.is_integer(self._cells.grid.types[place]):
            return text
        habit = habits.study_ids(self._cells, self._rows, place, may_be_missing=may_be_missing)
        id = habit.read(text, may_be_missing=may_be_missing)
        self._surprises.append(habit.is_broken_by(text))
        if may_be_missing and habit.are_numbers:
            self._surprises.append(habits.is_a_name(text))
        return text if as_written and not habit.are_floats else id

    def _read_numbers(self) -> None:
        if self._source.kind == "events":
            return
        places = {role: self._places[role][0] for role in NUMBER_ROLES if role in self._places}
        self.marks = habits.study_numbers(
            self._cells, self._rows, list(places.values()), self._source
        )
        self._values |= {
            "quantity": "NULL::DOUBLE",
            "price": "NULL::DOUBLE",
            "amount": f"NULL::{MONEY}",
        }
        for role, place in places.items():
            text, mark = self._cells.text(place), self.marks.get(place)
            if self._cells.is_text(place):
                number = f"{'comma' if mark == 'comma' else 'point'}_number({text})"
                self._reject(f"{text} IS NULL", place, "the row ends before this column")
                has_mark = (
                    f"strlen({text}) > 1 AND (contains({text}, '.') OR contains({text}, ','))"
                )
                self._surprises += [] if mark else [has_mark]
            else:
                number = f"try_cast(c{place} AS DOUBLE)"
            finite = (
                f"try_cast({number} AS {MONEY})" if role == "amount" else f"nullif({number}, 'nan')"
            )
            self._values[role] = finite
            is_bad = f"CASE WHEN {role} IS NULL THEN NOT is_missing({text}) ELSE isinf({role}) END"
            self._reject(is_bad, place, "not a number", text)
        if "price" in places:
            total = "price * quantity" if "quantity" in places else "price"
            self._values["amount"] = f"try_cast({total} AS {MONEY})"
            self._reject(f"amount IS NULL AND {total} IS NOT NULL", places["price"], "too large")


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))
