"""The state of the pipeline in words and tables."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

import polars as pl

from lodeflow.plots import names
from lodeflow.plots.pipeline import STATES, Standing
from lodeflow.plots.results import Results, StepResult
from lodeflow.report.blocks import Column, Notice, Table, Tile, Tiles, count_tile, day, first_of
from lodeflow.store.records import RunRecord, now, number_of
from lodeflow.wording import listed, time_span

OUTCOMES = {"declined": "Held back", "unchanged": "Nothing new"}


def ago(when: datetime) -> str:
    seconds = (now() - when).total_seconds()
    return "just now" if seconds < 60 else f"{time_span(seconds / 86_400)} ago"


def without_views(detail: str) -> str:
    """The name of a view means nothing to a reader of pages."""
    detail = re.sub(r" See the view `\w+`\.", "", detail)
    return re.sub(r"in best_(rules|sequences)", "clearly beat chance", detail).replace("`", '"')


def sources(results: Results) -> list[StepResult]:
    return [result for result in results.current() if result.version.is_source]


def tiles(results: Results, steps: Sequence[Standing], *, is_live: bool = True) -> Tiles:
    """A page that is read later must not say how long ago."""
    shown = [
        Tile(
            ago(run.started_at).capitalize(),
            f"the last run, which took {names.duration(run.seconds)}",
        )
        if is_live
        else Tile(day(run.started_at), f"the last run, at {run.started_at:%H:%M} UTC")
        for run in results.store.runs(results.state, 1)
    ]
    files = [
        file for source in sources(results) for file in source.manifest.details.get("entries", [])
    ]
    if ends := [end for file in files if (end := file["part"].get("last_time"))]:
        shown.append(Tile(day(datetime.fromisoformat(max(ends))), "the newest data"))
    if steps:
        fresh = sum(step.state in ("current", "pinned") for step in steps)
        shown.append(Tile(f"{fresh} of {len(steps)}", "steps up to date"))
    if loads := [table for source in sources(results) if len(table := source.table("loads"))]:
        rejected = sum(table["rows_rejected"].sum() for table in loads)
        shown.append(count_tile(int(rejected), "row rejected", "rows rejected"))
    return Tiles(shown)


def trouble(step: Standing, has_result: bool) -> Notice | None:
    """Why a step's result is missing or not to be trusted."""
    kept = "Its last good result is shown." if has_result else "It has no result yet."
    match step.state:
        case "failed":
            return Notice(f'"{step.step}" failed. {kept}', step.detail, "failure")
        case "stale":
            return Notice(f'"{step.step}" is out of date. {kept}', f"{step.detail}.", "warning")
        case "pinned":
            return Notice(
                f'"{step.step}" is pinned', "Runs leave it as it is until it is released."
            )
        case "waiting":
            return Notice(f'"{step.step}" is waiting for more data', step.detail)
    return None


def failures(results: Results, steps: Sequence[Standing]) -> Iterator[Notice]:
    for step in steps:
        if step.state == "failed" and (notice := trouble(step, step.step in results.state.current)):
            yield notice
    if stale := [step.step for step in steps if step.state == "stale"]:
        why = "What they are made from has failed, so their last good results are shown."
        yield Notice(f"Out of date: {listed(stale)}", why, "warning")


def freshness(results: Results, steps: Sequence[Standing]) -> Table:
    rows = []
    for step in steps:
        own = results.step(step.step) if step.step in results.state.current else None
        rows.append(
            {"step": step.step, "state": STATES[step.state][0], "version": own and own.number}
            | {"made": own and own.manifest.created_at.replace(tzinfo=None)}
            | {"detail": without_views(step.detail)}
        )
    columns = [
        Column("Step", "step"),
        Column("State", "state", "state"),
        Column("Version", "version", "count"),
        Column("Made", "made", "moment"),
        Column("Result, or why there is no new one", "detail"),
    ]
    return Table("Freshness", "", columns, pl.DataFrame(rows, infer_schema_length=None))


def outcomes(run: RunRecord, other: RunRecord | None) -> Table:
    earlier = {outcome.step: outcome for outcome in other.outcomes} if other else {}
    rows = [
        {"step": o.step, "state": OUTCOMES.get(o.state, o.state.capitalize()), "seconds": o.seconds}
        | {"version": o.version and number_of(o.version), "message": o.message}
        | {"before": earlier[o.step].seconds if o.step in earlier else None}
        for o in run.outcomes
    ]
    columns = [
        Column("Step", "step"),
        Column("Outcome", "state", "state"),
        Column("Version", "version", "count"),
        Column("Time", "seconds", "seconds"),
        *([Column(f"Time in run {other.run}", "before", "seconds")] if other else []),
        Column("Message", "message"),
    ]
    return Table(f"Run {run.run}", "", columns, pl.DataFrame(rows, infer_schema_length=None))


def loads(source: StepResult, rows: int) -> Table:
    columns = [
        Column("File", "file"),
        Column("Rows read", "rows_read", "count"),
        Column("Loaded", "rows_loaded", "count"),
        Column("Duplicates", "rows_duplicate", "count"),
        Column("Rejected", "rows_rejected", "count"),
        Column("Notes", pl.col("notes").cast(pl.List(pl.String)).list.join(" ").replace("", None)),
    ]
    return first_of(
        "Loads", "The latest come first.", columns, source.table("loads").reverse(), rows
    )


def rejects(source: StepResult, rows: int) -> list[Table]:
    """The reasons, and then the rows; or nothing."""
    if "rejects" not in source.manifest.tables:
        return []
    if (reasons := source.ask(source.script("reject_reasons"))).is_empty():
        return []
    counts = [
        Column("Reason", "reason"),
        Column("Rows", "rejected", "count"),
        Column("Files", "files", "count"),
    ]
    lines = [
        Column("File", "file"),
        Column("Line", "line", "count"),
        Column("Reason", "reason"),
        Column("The row as it was", "raw"),
    ]
    query = f"FROM {source.scan('rejects')}"
    return [
        first_of("Why rows were rejected", "", counts, reasons, rows),
        Table(
            "Rejected rows",
            "",
            lines,
            source.ask(f"{query} LIMIT {rows}"),
            int(reasons["rejected"].sum()),
            lambda: source.fetch(query),
        ),
    ]
