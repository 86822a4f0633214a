"""The `features` step: a row of numbers per customer, now or at labelled cut-offs in the past."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from lodeflow import progress, resources
from lodeflow.config.base import write_duration
from lodeflow.config.features import FeaturesStep, Label
from lodeflow.errors import InputError, TooLittleDataError
from lodeflow.steps.baskets import add_baskets, lines_before
from lodeflow.steps.job import Job
from lodeflow.steps.shares import with_shares
from lodeflow.steps.streaming import table_of
from lodeflow.store.database import Database, script
from lodeflow.store.records import Summary, local_day
from lodeflow.store.result import Result
from lodeflow.wording import counted, listed, percent

DEFAULT_CUTOFFS = 4
LONG_SILENCE = 3  # times what nine in ten of those between selling days stay within
LEAST_SILENCE = timedelta(days=3)
LEAST_SELLING_DAYS = 14  # from which it shows what is usual
INSTANT = timedelta(microseconds=1)


def run(job: Job[FeaturesStep]) -> Result:
    label, source = job.step.label, job.input
    details: dict[str, object] = {"weeks": job.step.weeks}
    zone = source.manifest.parameters["timezone"]
    end = _midnight(job.step.as_of + timedelta(days=1), zone) if job.step.as_of else None
    with resources.scratch_folder() as folder, Database() as database:
        add_baskets(database, source, end, folder)
        if (days := database.frame(script("features/selling_days"))).is_empty():
            raise TooLittleDataError(f"There are no sales up to {job.step.as_of or 'now'}.")
        earliest = days["first_at"][0]
        latest = end - INSTANT if end and not label else _end_of_purchases(days)
        ((anonymous, late),) = database.rows(
            "SELECT sum(lines) FILTER (customer IS NULL), sum(lines) FILTER (occurred_at > $end) "
            "FROM baskets",
            {"end": latest},
        )
        query, parameters = script("features/customers"), {}
        cutoffs = [(latest, latest + INSTANT)]
        if label:
            cutoffs = _cutoffs(label, earliest, latest, zone)
            details["active_days"] = (label.active_within or label.churn) / timedelta(days=1)
            query = script("features/churn", customers=query)
            parameters = {"horizon": label.churn, "active_days": details["active_days"]}
        # Without a label, lines after the end are still part of what a customer has bought.
        seen_until = pl.col("boundary") if label else pl.lit(datetime.max)
        frame = pl.DataFrame(cutoffs, ["as_of", "boundary"], orient="row")
        database.register("cutoffs", frame.with_columns(seen_until=seen_until))
        progress.report("describing customers")
        database.execute(f"CREATE TABLE features AS {query}", parameters)
        ((rows, churned),) = database.rows(
            f"SELECT count(*), count(*) FILTER ({'churn' if label else 'false'}) FROM features"
        )
        if not rows:
            raise TooLittleDataError(_why_nobody(database, label, cutoffs, zone))
        query, details["shares"] = with_shares(database, lines_before(source.sql(), end), job)
        tables = {
            "features": table_of(database, query, job.scratch),
            "weeks": table_of(
                database, script("features/weeks", weeks=job.step.weeks), job.scratch
            ),
        }

    headline = f"{counted(rows, 'customer')} as of {local_day(latest, zone)}"
    if label:
        share = churned / rows
        headline = (
            f"{counted(rows, 'row')} of active customers at "
            f"{counted(len(cutoffs), 'cut-off')}; "
            f"{percent(share)} then bought nothing for {write_duration(label.churn)}"
        )
    notes = [f"Lines left out for having no customer: {anonymous:,}."] if anonymous else []
    if late and label:
        notes.append(
            f"Lines left out for coming after sales end on {local_day(latest, zone)}: {late:,}."
        )
    return Result({**tables}, Summary(headline=headline, notes=notes), details)


def _end_of_purchases(days: pl.DataFrame) -> datetime:
    """The last one, but for a few stragglers after a long silence, in which all would seem gone."""
    silence, baskets = pl.col("first_at").shift(-1) - pl.col("last_at"), pl.col("baskets")
    long = pl.max_horizontal(LONG_SILENCE * silence.quantile(0.9, "lower"), LEAST_SILENCE)
    are_few_left = baskets.sum() - baskets.cum_sum() <= pl.max_horizontal(baskets.median() / 2, 1)
    is_end = (silence > long) & are_few_left & (pl.len() >= LEAST_SELLING_DAYS)
    ends = days.select(pl.col("last_at").cum_max().filter(is_end | silence.is_null()))
    end: datetime = ends[0, 0]
    return end


def _why_nobody(
    database: Database, label: Label | None, cutoffs: list[tuple[datetime, datetime]], zone: str
) -> str:
    if not (label and database.rows("FROM baskets WHERE items > 0 AND customer NOTNULL LIMIT 1")):
        return "No purchase has a customer. Check the source's `customer` column."
    days = listed([str(local_day(as_of, zone)) for as_of, _ in cutoffs])
    return (
        f"No customer bought in the {write_duration(label.active_within or label.churn)} before a "
        f"cut-off ({days}). Name other `cutoffs`, or lengthen `active_within`."
    )


def _midnight(day: date, zone: str) -> datetime:
    """The start of a day, in UTC."""
    return datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC).replace(tzinfo=None)


def _cutoffs(
    label: Label, earliest: datetime, latest: datetime, zone: str
) -> list[tuple[datetime, datetime]]:
    """Pairs (as_of, the first instant that the label sees), each with a whole period after."""
    covers = f"The data runs from {earliest:%Y-%m-%d} to {latest:%Y-%m-%d %H:%M} UTC"
    period = write_duration(label.churn)
    if not label.cutoffs:
        periods = min(DEFAULT_CUTOFFS, (latest - earliest) // label.churn)
        if not periods:
            raise TooLittleDataError(f"{covers}, which is less than the churn period of {period}.")
        times = [latest - back * label.churn for back in range(periods, 0, -1)]
        return [(as_of, as_of + INSTANT) for as_of in times]
    cutoffs = []
    for day in sorted(label.cutoffs):
        as_of = _midnight(day, zone)
        if not earliest < as_of <= latest - label.churn:
            raise InputError(
                f"{covers}. The cut-off {day} needs data before it, and {period} after it."
            )
        cutoffs.append((as_of, as_of))
    return cutoffs
