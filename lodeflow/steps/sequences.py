"""The `sequences` step: what many customers, or other entities, do in the same order."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from lodeflow.config.mining_steps import SequencesStep
from lodeflow.errors import ConfigError
from lodeflow.patterns.histories import Histories
from lodeflow.patterns.sequence_assessment import beside_chance, next_steps, sequence_rule_table
from lodeflow.patterns.sequences import entities_with, find_sequences, sequence_table
from lodeflow.steps import mining
from lodeflow.steps.groups import Encoder, Group
from lodeflow.steps.job import Job
from lodeflow.steps.naming import Legend, Naming, Words
from lodeflow.steps.scope import lines_of
from lodeflow.store.database import Database
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted, percent, time_span

DAY = timedelta(days=1)
LITTLE_SIGNAL = 0.02  # the share of patterns of several steps that beat chance
CYCLES_TOLD = 2


def run(job: Job[SequencesStep]) -> Result:
    harvest = mining.mine_groups(job, partial(_mine, encoder(job)))
    tables, population, notes = harvest.tables, harvest.population, harvest.notes
    patterns, teller = tables["sequences"], _Teller(job, harvest.words)
    journeys, best = patterns.filter(pl.col("size") > 1), patterns["rank"].count()
    if journeys.is_empty():
        notes.append(mining.hint("No pattern has two steps.", job, population))
    elif best < LITTLE_SIGNAL * len(journeys):
        notes.append(
            f"Order carries little signal here: of {len(journeys):,} patterns of several steps, "
            f"{f'only {best:,}' if best else 'none'} clearly beat shuffled histories."
        )
    findings = mining.findings(patterns, lambda row: set(chain(*row["pattern"])), teller.journey)
    if "group_key" not in patterns:
        cycles = journeys.filter("is_repurchase", length=2).head(CYCLES_TOLD)
        findings += map(teller.cycle, cycles.iter_rows(named=True))
    headline = (
        f"{counted(len(patterns), 'sequence')} among {counted(population, *teller.who)}"
        f"{harvest.in_groups}; {best:,} in best_sequences"
    )
    summary = Summary(headline=headline, findings=findings, notes=notes)
    return Result(dict(tables), summary, {"population": population})


def audience(job: Job[SequencesStep], pattern: list[list[str]], *, pending: bool) -> pl.DataFrame:
    """Who, within the step's scope and gaps, has a pattern or, if `pending`, lacks only its end."""
    naming = Naming(job.input, job.step.level)
    elements = []
    for names in pattern:
        items, problems = naming.resolve(names)
        if problems or len(items) > len(names):
            raise ConfigError(
                *problems
                or [f"{', '.join(names)} may be any of {', '.join(items)}. Give the code."]
            )
        elements.append(items)
    encode, found = encoder(job), {}
    with lines_of(job, naming) as (groups, _):
        for group in groups.each():
            data = group.dataset(encode, naming.legend)
            found[group.key] = entities_with(data, elements, pending=pending).to_frame()
    return pl.concat(mining.keyed(found[key], key) for key in sorted(found, key=str))


def encoder(job: Job[SequencesStep]) -> Encoder[Histories]:
    """What makes histories of a partition's events, on one clock for all partitions."""
    source, step, largest = job.input, job.step, None
    unit = step.time_unit
    if unit is None and source.manifest.kind == "transactions":
        gaps = (step.min_gap, step.max_gap, step.window, step.session_gap)
        unit = None if any(isinstance(gap, timedelta) and gap % DAY for gap in gaps) else DAY
    if source.manifest.details["has_positions"]:
        with Database() as database:
            ((largest,),) = database.rows(f"SELECT max(abs(position)) FROM ({source.sql()})")
    rounded = partial(_rounded, unit, source.manifest.parameters["timezone"])
    return partial(_histories, rounded, step, largest)


def _mine(
    encode: Encoder[Histories], step: SequencesStep, legend: Legend, group: Group
) -> mining.Mined:
    data = group.dataset(encode, legend)
    found = find_sequences(data, step)
    more = next_steps(found, data).hstack(beside_chance(found, data, step))
    patterns = sequence_table(found, data.population, more)
    tables = {"sequences": patterns, "sequence_rules": sequence_rule_table(patterns, step)}
    return mining.mined(tables, found, data.population, step)


def _histories(
    rounded: Callable[[pl.Series], pl.Series],
    step: SequencesStep,
    largest_time: float | None,
    events: pl.DataFrame,
    taxonomy: pl.DataFrame | None,
) -> Histories:
    return Histories(events.with_columns(rounded(events["time"])), step, taxonomy, largest_time)


def _rounded(unit: timedelta | None, zone: str, time: pl.Series) -> pl.Series:
    if not unit:
        return time
    if not time.dtype.is_temporal():
        raise ConfigError("time_unit: these events have positions, not times.")
    if not unit % DAY and zone != "UTC":
        # Whole days are the shop's calendar days, however long the clock changes make them.
        time = (
            time.dt.replace_time_zone("UTC").dt.convert_time_zone(zone).dt.replace_time_zone(None)
        )
    return time.dt.truncate(unit)


class _Teller:
    def __init__(self, job: Job[SequencesStep], words: Words) -> None:
        is_shop = job.input.manifest.kind == "transactions"
        self._words, self._did = words, "bought" if is_shop else "had"
        self._has_positions = job.input.manifest.details["has_positions"]
        self.who = ("customer", "customers") if is_shop else ("entity", "entities")
        self.who = self.who if job.step.session_gap is None else ("visit", "visits")

    def journey(self, row: dict[str, Any]) -> str:
        *before, last = map(self._words, row["pattern"])
        return (
            f"Of {row['antecedent_count']:,} {self.who[1]} who {self._did} "
            f"{', then '.join(before)}, "
            f"{percent(row['confidence'])} {self._did} {last} next, {self._wait(row)}; "
            f"chance gives {percent(row['confidence'] / row['lift'])}."
        )

    def cycle(self, row: dict[str, Any]) -> str:
        item = self._words(row["pattern"][0])
        return (
            f"{percent(row['confidence'])} of those who {self._did} {item} did so again, "
            f"{self._wait(row)}."
        )

    def _wait(self, row: dict[str, Any]) -> str:
        wait = row["wait_median"]
        return f"typically {f'{wait:g}' if self._has_positions else time_span(wait)} later"
