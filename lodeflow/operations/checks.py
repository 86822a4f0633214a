"""A source's `checks:`, which a load must pass to be published."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from lodeflow.config.base import write_duration
from lodeflow.config.checks import Checks
from lodeflow.config.sources import Source
from lodeflow.errors import ConfigError, LodeflowError
from lodeflow.operations.rhythm import Rhythm
from lodeflow.plan import has_clock
from lodeflow.store import records
from lodeflow.store.database import Database, QueryError, identifier, local_time, script
from lodeflow.store.version import Version
from lodeflow.wording import counted, time_span

IS_QUERY = re.compile(r"(\s|--.*\n|\()*(select|from|with)\b", re.IGNORECASE)
DAYS_REPORTED = 3


class CheckError(LodeflowError):
    """A load that is sound in itself, but not what the source should deliver."""


def enforce_checks(
    source: Source, version: Version, earlier: Sequence[Version], accepted: Mapping[str, int]
) -> None:
    """Raise unless `version` passes. `earlier` are published ones, and the last is its base."""
    if not source.checks:
        return
    with Database() as database:
        checker = _Checker(database, source, source.checks, version, earlier)
        problems = [*checker.freshness(), *checker.row_count()]
        problems += [v.words for v in checker.violations() if v.rows > accepted.get(v.key, 0)]
    if problems:
        advice = "If that is as it should be, publish it with `lodeflow run --skip-checks`."
        raise CheckError(" ".join([*problems, advice]))


def violations_to_accept(source: Source, version: Version) -> dict[str, int]:
    """The rows that break assertions stay in the source, and must not fail every later load."""
    if not source.checks:
        return {}
    with Database() as database:
        found = _Checker(database, source, source.checks, version, []).violations()
        return {violation.key: violation.rows for violation in found}


class _Violation(NamedTuple):
    key: str  # the assertion; with the version, where it judges the source as a whole
    rows: int
    words: str


class _Checker:
    def __init__(
        self,
        database: Database,
        source: Source,
        checks: Checks,
        version: Version,
        earlier: Sequence[Version],
    ) -> None:
        self._database, self._source, self._checks = database, source, checks
        self._version, self._earlier = version, earlier
        self._today = self._day_of(records.now())

    def freshness(self) -> Iterator[str]:
        limit = self._checks.freshness
        if limit is False:
            return
        versions = [*self._earlier, self._version]
        if has_clock(self._version):
            noun, latest = "row", self._days[-1][2].replace(tzinfo=UTC)
            rhythm, ends = self._rhythm, [end for v in versions for end in self._file_ends(v)]
        else:
            noun, latest = "change", self._version.manifest.created_at
            ends = [self._day_of(version.manifest.created_at) for version in versions]
            rhythm = Rhythm(dict.fromkeys(ends, 1), self._checks.closed)
        age, day = records.now() - latest, self._day_of(latest)
        found = f"Check freshness: the latest {noun} is from {day}"
        if isinstance(limit, timedelta):
            if age > limit:
                ago = time_span(age / timedelta(days=1))
                yield f"{found}, {ago} ago, and the limit is {write_duration(limit)}."
        elif (missed := rhythm.open_days(day, self._today)) > (usual := rhythm.usual_wait(ends)):
            yield (
                f"{found}. Since then {counted(missed, 'open day')} brought nothing, and "
                f"deliveries usually come every {counted(usual, 'open day').removeprefix('1 ')}."
            )

    def row_count(self) -> Iterator[str]:
        share, base = self._checks.row_count, self._earlier[-1] if self._earlier else None
        if not share or not base or base.id == self._version.id:
            return
        if base.manifest.parameters != self._version.manifest.parameters:
            return  # the user has changed which rows count
        if not has_clock(base):
            rows, before = self._version.row_count(), base.row_count()
        else:
            published = {day: rows for day, rows, _ in self._days_of(base)}
            rows, before = sum(self._rhythm.rows.values()), sum(published.values())
            yield from [*self._gaps(published), *self._thin_days(base, published, share)][
                :DAYS_REPORTED
            ]
        if rows < share * before:
            yield f"Check row_count: there are {counted(rows, 'row')}, and there were {before:,}."

    def _thin_days(self, base: Version, published: dict[date, int], share: float) -> Iterator[str]:
        rhythm, unfinished_from = self._rhythm, self._day_of(base.manifest.created_at)
        for day, rows in rhythm.rows.items():
            is_unjudged = day not in published or day >= unfinished_from
            if rows < share * published.get(day, 0):
                yield f"Check row_count: {day} has {rows:,} rows, and it had {published[day]:,}."
            elif is_unjudged and day < self._today and rhythm.is_open(day):
                usual = rhythm.usual_rows(day)
                if usual and rows < share * usual[1]:
                    yield (
                        f"Check row_count: {day} has {counted(rows, 'row')}. A {day:%A} usually "
                        f"has {usual[0]:,}, and lately never under {usual[1]:,}."
                    )

    def _gaps(self, published: dict[date, int]) -> Iterator[str]:
        known = Rhythm(published, self._checks.closed)
        usual = known.longest_gap()
        for earlier, later in pairwise(day for day in self._rhythm.rows if day >= max(published)):
            if (missed := known.open_days(earlier, later)) > max(1, usual):
                yield (
                    f"Check row_count: {counted(missed, 'open day')} between {earlier} and "
                    f"{later} have no rows."
                )

    def violations(self) -> Iterator[_Violation]:
        version, database = self._version, self._database
        for name in {version.manifest.name.lower(), version.manifest.main_table}:
            database.execute(f"CREATE VIEW {identifier(name)} AS {version.sql()}")
        for name, sql in self._checks.sql.items():
            try:
                found = self._violation(sql.strip().rstrip(";"))
            except QueryError as error:
                raise ConfigError(f"checks.sql.{name}: {error.cause}") from None
            if found.rows:
                yield found._replace(words=f'Check "{name}": {found.words}.')

    def _violation(self, sql: str) -> _Violation:
        table = identifier(self._version.manifest.name)
        is_query = IS_QUERY.match(sql) and self._is_whole_query(sql)
        query = f"FROM (\n{sql}\n)" if is_query else f"SELECT (\n{sql}\n) FROM {table}"
        if list(self._database.columns(query).values()) == ["BOOLEAN"]:
            ((rows, false),) = self._database.rows(
                f"SELECT count(*), count(*) FILTER (NOT holds) FROM ({query}) AS found(holds)"
            )
            if rows == 1:
                return _Violation(f"{self._version.id}: {sql}", false, "it is false")
            return _Violation(sql, false, f"it is false for {false:,} of {rows:,} rows")
        if not is_query:
            raise QueryError("it must be a condition, or a query for the rows that break one.")
        ((rows, first),) = self._database.rows(
            f"SELECT count(*), min(found::VARCHAR)[:200] FROM ({query}) AS found"
        )
        return _Violation(sql, rows, f"it found {counted(rows, 'row')}, such as {first}")

    def _is_whole_query(self, sql: str) -> bool:
        """As opposed to a condition that begins with one, such as `(SELECT ...) > 0`."""
        try:
            self._database.check_expression(sql)
        except QueryError:
            return True
        return False

    @cached_property
    def _days(self) -> list[tuple[date, int, datetime]]:
        return self._days_of(self._version)

    @cached_property
    def _rhythm(self) -> Rhythm:
        return Rhythm({day: rows for day, rows, _ in self._days}, self._checks.closed)

    def _days_of(self, version: Version) -> list[tuple[date, int, datetime]]:
        local = local_time("occurred_at", self._source.timezone)
        return self._database.rows(script("checks/days", local_time=local, source=version.sql()))

    def _file_ends(self, version: Version) -> Iterator[date]:
        for entry in version.manifest.details.get("entries", ()):
            if last := entry["part"]["last_time"]:
                yield self._day_of(datetime.fromisoformat(last))

    def _day_of(self, time: datetime) -> date:
        return records.local_day(time, self._source.timezone)
