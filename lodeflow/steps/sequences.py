"""The `sequences` step: what many customers, or other entities, do in the same order."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

import polars as pl

from lodeflow import progress
from lodeflow.config.base import write_duration
from lodeflow.config.mining_steps import SequencesStep
from lodeflow.errors import ConfigError
from lodeflow.patterns.sequences import Histories, sequence_table
from lodeflow.steps.job import Job
from lodeflow.steps.scope import FINDINGS, Namer, at_level, purchases_sql
from lodeflow.store.database import Database, script
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.store.version import Version
from lodeflow.wording import counted

DAY = timedelta(days=1)
# Standard deviations by which an order must outnumber its reverse to be worth a sentence.
LEAST_LEAD = 3


def run(job: Job[SequencesStep]) -> Result:
    step, source = job.step, job.input
    progress.report("reading events")
    events = _read_events(source, step)
    notes = []
    if oversize := events["is_oversize"].sum():
        notes.append(
            f"Lines left out in baskets of over {step.max_basket_size} items: {oversize:,}."
        )
    events = events.remove("is_oversize")
    if anonymous := events["entity"].null_count():
        notes.append(f"Lines left out for having no customer: {anonymous:,}.")
    events = events.drop_nulls("entity")
    population = events["entity"].n_unique()
    events = at_level(events, source, step.level)
    time = _rounded(events["time"], source, step)
    patterns = sequence_table(Histories(events["entity"], time, events["item"], population), step)

    who = ("entity", "entities") if source.manifest.kind == "events" else ("customer", "customers")
    name = Namer(source, step.level, patterns.filter(length=1)["pattern"].list.first().list.first())
    leads = _leads(patterns, step.least_count(population))
    findings = list(islice(_findings(leads, step, who[1], name), FINDINGS))
    if not (patterns["size"] > 1).any():
        notes.append("No pattern has two steps. Try a lower min_support.")
    elif not findings:
        notes.append("No two items come in one order clearly more often than in the other.")
    headline = f"{counted(len(patterns), 'sequence')} among {counted(population, *who)}"
    summary = Summary(headline=headline, findings=findings, notes=notes)
    return Result({"sequences": patterns}, summary, {"population": population})


def _read_events(source: Version, step: SequencesStep) -> pl.DataFrame:
    if source.manifest.kind == "events":
        time = "position" if source.manifest.details["has_positions"] else "occurred_at"
        query = f"SELECT entity, {time} AS time, item, false AS is_oversize FROM ({source.sql()})"
    else:
        purchases = purchases_sql(source, step)
        query = script("mining/purchase_events", transactions=source.sql(), purchases=purchases)
    with Database() as database:
        return database.frame(query)


def _rounded(time: pl.Series, source: Version, step: SequencesStep) -> pl.Series:
    unit = step.time_unit
    if unit is None and source.manifest.kind == "transactions":
        unit = DAY
    if not unit:
        return time
    if not time.dtype.is_temporal():
        raise ConfigError("time_unit: these events have positions, not times.")
    if not unit % DAY:
        # Whole days are the shop's calendar days, however long the clock changes make them.
        zone = source.manifest.parameters["timezone"]
        time = (
            time.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
        )
    return time.dt.truncate(unit)


def _leads(patterns: pl.DataFrame, least_count: int) -> pl.DataFrame:
    """Pairs "A then B" beside "B then A", which chance would make as common. Clearest first."""
    pairs = patterns.filter(length=2, size=2).select(
        first=pl.col("pattern").list.first().list.first(),
        then=pl.col("pattern").list.last().list.first(),
        count="support_count",
    )
    reverse = pairs.select(first="then", then="first", reverse="count")
    bound = least_count if least_count > 1 else patterns["support_count"].min()
    at_most = pl.col("reverse").fill_null(pl.col("bound") - 1)
    lead = (pl.col("count") - at_most) / (pl.col("count") + at_most).sqrt()
    return (
        pairs.join(reverse, on=["first", "then"], how="left", maintain_order="left")
        .with_columns(bound=pl.lit(bound, pl.Int64))
        .filter(lead >= LEAST_LEAD)
        .sort(lead, descending=True, maintain_order=True)
    )


def _findings(leads: pl.DataFrame, step: SequencesStep, who: str, name: Namer) -> Iterator[str]:
    told: set[str] = set()
    within = "" if step.max_gap is None else f" within {write_duration(step.max_gap)}"
    for first, then, count, reverse, bound in leads.iter_rows():
        if told.isdisjoint((first, then)):
            told |= {first, then}
            back = f"fewer than {bound:,}" if reverse is None else f"{reverse:,}"
            yield (
                f"{count:,} {who} went from {name([first])} to {name([then])}{within}, "
                f"and {back} the other way."
            )
