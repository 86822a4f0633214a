"""A source's `checks:`, which a load must pass to be published."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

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


def enforce_checks(source: Source, version: Version, earlier: Sequence[Version]) -> None:
    """Raise unless `version` passes. `earlier` are published ones, and the last is its base."""
    if not source.checks:
        return
    with Database() as database:
        checker = _Checker(database, source, source.checks, version, earlier)
        problems = [*checker.freshness(), *checker.row_count(), *checker.assertions()]
    if problems:
        advice = "If that is as it should be, publish it with `lodeflow run --skip-checks`."
        raise CheckError(" ".join([*problems, advice]))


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
            rows, before = (self._count(version) for version in (self._version, base))
        else:
            published = {day: rows for day, rows, _ in self._days_of(base)}
            rows, before = sum(self._rhythm.rows.values()), sum(published.values())
            yield from list(self._thin_days(published, share))[:DAYS_REPORTED]
        if rows < share * before:
            yield f"Check row_count: there are {counted(rows, 'row')}, and there were {before:,}."

    def _thin_days(self, published: dict[date, int], share: float) -> Iterator[str]:
        for day, rows in self._rhythm.rows.items():
            is_over = day < self._today
            if rows < share * published.get(day, 0):
                yield f"Check row_count: {day} has {rows:,} rows, and it had {published[day]:,}."
            elif day not in published and is_over and self._rhythm.is_open(day):
                usual = self._rhythm.usual_rows(day)
                if usual and rows < share * usual[1]:
                    yield (
                        f"Check row_count: {day} has {counted(rows, 'row')}. A {day:%A} usually "
                        f"has {usual[0]:,}, and lately never under {usual[1]:,}."
                    )

    def assertions(self) -> Iterator[str]:
        version, database = self._version, self._database
        for name in {version.manifest.name.lower(), version.manifest.main_table}:
            database.execute(f"CREATE VIEW {identifier(name)} AS {version.sql()}")
        for name, sql in self._checks.sql.items():
            try:
                if cause := self._violation(sql.strip().rstrip(";")):
                    yield f'Check "{name}": {cause}.'
            except QueryError as error:
                raise ConfigError(f"checks.sql.{name}: {error.cause}") from None

    def _violation(self, sql: str) -> str | None:
        table = identifier(self._version.manifest.name)
        is_query = IS_QUERY.match(sql) and self._is_whole_query(sql)
        query = f"FROM (\n{sql}\n)" if is_query else f"SELECT (\n{sql}\n) FROM {table}"
        if list(self._database.columns(query).values()) == ["BOOLEAN"]:
            ((rows, false),) = self._database.rows(
                f"SELECT count(*), count(*) FILTER (NOT holds) FROM ({query}) AS found(holds)"
            )
            where = f" for {false:,} of {rows:,} rows" if rows > 1 else ""
            return f"it is false{where}" if false else None
        if not is_query:
            raise QueryError("it must be a condition, or a query for the rows that break one.")
        ((rows, first),) = self._database.rows(
            f"SELECT count(*), min(found::VARCHAR) FROM ({query}) AS found"
        )
        return f"it found {counted(rows, 'row')}, such as {first[:200]}" if rows else None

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
                yield self._day_of(datetime.fromisoformat(last).replace(tzinfo=UTC))

    def _count(self, version: Version) -> int:
        return int(self._database.rows(f"SELECT count(*) FROM ({version.sql()})")[0][0])

    def _day_of(self, time: datetime) -> date:
        return time.astimezone(ZoneInfo(self._source.timezone)).date()
