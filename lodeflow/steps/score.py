"""The `score` step: a stored model applied to other rows, a piece at a time."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from lodeflow import resources
from lodeflow.arrays import Ints
from lodeflow.config.models import ScoreStep
from lodeflow.errors import ConfigError
from lodeflow.learning.drift import Histogram
from lodeflow.spreading import spread
from lodeflow.steps.entities import column_named, find_column, id_column
from lodeflow.steps.job import Job, code_of
from lodeflow.steps.streaming import table_of
from lodeflow.steps.training.family import ROWS_AT_ONCE, Card, Stored
from lodeflow.steps.training.scoring import ID, WORTH, Counts, score_piece
from lodeflow.steps.training.units import as_trained
from lodeflow.store.database import Database, identifier, parquet_scan
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.store.version import Version
from lodeflow.wording import counted, listed, percent

CELLS_A_PIECE = 4_000_000
ROWS_THAT_SHOW_THE_ID = 10_000
SPEND_DAYS = 84  # the period of the feature from which a customer's usual spend is taken
NAMED = 3


def run(job: Job[ScoreStep]) -> Result:
    trained = job.inputs["model"]
    if trained.manifest.kind == "segments":
        assigned: Result = code_of("segments").assign(trained, job.input)
        return assigned
    card = Stored.of(trained).card
    with resources.scratch_folder() as folder:
        rows, left_out = _line_up(job, card, folder / "rows.parquet")
        width = card.preparation.width if card.preparation else 1
        size = min(ROWS_AT_ONCE, CELLS_A_PIECE // width + 1)
        pieces = [(first, size) for first in range(0, max(rows, 1), size)]
        work = partial(score_piece, job.inputs, job.step.reasons, folder)
        counts = spread(work, pieces, activity="scoring")
        scan = parquet_scan(folder / f"{first}.parquet" for first, _ in pieces)
        order = "score DESC, entity" if card.target.task == "binary" else "entity"
        with Database() as database:
            headline = _headline(database, scan, card, rows)
            findings = _expectation(database, scan, card) if rows else []
            query = f"FROM {scan} ORDER BY {order}, COLUMNS(*)"
            tables = {"predictions": table_of(database, query, job.scratch)}

    name = trained.manifest.name
    warnings = [f'The model "{name}" has a warning. {warning}' for warning in card.warnings]
    notes = [f"Left out {counted(left_out, 'customer')} who had left already."] if left_out else []
    if card.churn and "recency_days" not in job.input.columns:
        warnings.append(
            "The input has no recency_days, so customers who left long ago are scored too."
        )
    if card.histograms and rows:
        totals = [
            np.sum(each, axis=0) for each in zip(*(piece.bins for piece in counts), strict=True)
        ]
        tables["model_drift"] = drift = _drift(card.histograms, totals)
        notes += _drift_notes(drift)
    findings += _accuracy(counts, card)
    summary = Summary(headline=headline, findings=findings, notes=notes, warnings=warnings)
    return Result({**tables}, summary)


def _line_up(job: Job[ScoreStep], card: Card, path: Path) -> tuple[int, int]:
    """Write the rows to score, and return how many there are and how many were left out.

    They are sorted, so that each is scored beside the same others whatever the file's order.
    """
    source = job.input
    with Database() as database:
        head = database.frame(f"FROM ({source.sql()}) LIMIT {ROWS_THAT_SHOW_THE_ID}")
        read = {name: identifier(name) for name in head.columns}
        for name in {*card.columns, card.target.name} - set(read):
            if found := find_column(head.columns, name):
                read[name] = identifier(found)
            elif source.manifest.details.get("absent_is_zero") and name in card.columns:
                read[name] = "0.0::DOUBLE"
        if card.preparation:
            card.preparation.require(read)
            read |= as_trained(card, source.manifest.details.get("units", {}))
            read = {n: read[n] for n in (*sorted(card.columns), card.target.name) if n in read}
        # The model saw only active customers. The others would top the list long after they left.
        has_activity = card.churn and "recency_days" in head
        active = (
            f"recency_days <= {card.churn.active_days}" if card.churn and has_activity else "true"
        )
        columns = {ID: _entity(source, head, card), WORTH: _worth(job.step, head, card)} | read
        selected = ", ".join(f"{value} AS {identifier(name)}" for name, value in columns.items())
        by_number = columns[ID].startswith("row_number")
        order = ", ".join([*map(identifier, list(columns)[by_number:]), identifier(ID)])
        database.write(
            f"FROM (SELECT {selected} FROM ({source.sql()}) WHERE {active}) ORDER BY {order}", path
        )
        ((kept, total),) = database.rows(
            f"SELECT (SELECT count(*) FROM {parquet_scan([path])}), count(*) FROM ({source.sql()})"
        )
    return kept, total - kept


def _entity(source: Version, head: pl.DataFrame, card: Card) -> str:
    named = (source.manifest.parameters.get("columns") or {}).get("entity")
    name = find_column(head.columns, named or card.id_column or "entity")
    name = name or id_column(source, head.drop([*card.columns, card.target.name], strict=False))
    return identifier(name) if name else "row_number() OVER ()"


def _worth(step: ScoreStep, head: pl.DataFrame, card: Card) -> str:
    """What is lost with a row: for churn, the customer's usual spend in a churn period."""
    if step.revenue:
        column = head[column_named(head.columns, step.revenue, "revenue")]
        if card.target.task != "binary" or not column.dtype.is_numeric():
            raise ConfigError("revenue: it needs a column of numbers, and a model of two classes.")
        return f"{identifier(column.name)}::DOUBLE"
    if card.churn and {"spend_84d", "tenure_days"} <= set(head.columns):
        # A newcomer has had fewer days in which to spend, but one basket is no daily rate.
        days = f"least({SPEND_DAYS}, greatest(tenure_days, {card.churn.days}))"
        return f"if(spend_84d < 0, 0, spend_84d::DOUBLE) * {card.churn.days} / {days}"
    return "NULL::DOUBLE"


def _headline(database: Database, scan: str, card: Card, rows: int) -> str:
    target = card.target
    if not rows:
        return f"There are no {'active customers' if card.churn else 'rows'} to score"
    if target.task == "regression":
        ((low, high),) = database.rows(f"SELECT min(score), max(score) FROM {scan}")
        return f"{counted(rows, 'row')} scored, with {target.name} from {low:,.4g} to {high:,.4g}"
    tally = database.rows(
        f"SELECT prediction::VARCHAR, count(*), sum(revenue_at_risk::DECIMAL(38, 2)) FROM {scan} "
        "GROUP BY ALL ORDER BY 2 DESC, 1"
    )
    if target.task == "multiclass":
        commonest = listed([f'{count:,} as "{name}"' for name, count, _ in tally[:NAMED]])
        return f"{counted(rows, 'row')} scored, {'among them ' * (len(tally) > NAMED)}{commonest}"
    flagged, revenue = next(((n, r) for name, n, r in tally if name == target.classes[1]), (0, 0))
    at_risk = f", and with them {revenue:,.0f} of expected revenue" if revenue else ""
    if card.churn:
        return f"{flagged:,} of {counted(rows, 'active customer')} are at risk{at_risk}"
    return f'{flagged:,} of {counted(rows, "row")} get {target.name} "{target.classes[1]}"{at_risk}'


def _expectation(database: Database, scan: str, card: Card) -> list[str]:
    if not card.churn:
        return []
    ((leavers,),) = database.rows(f"SELECT sum(score::DECIMAL(18, 9)) FROM {scan}")
    return [f"By the sum of the scores, expect to lose {counted(round(leavers), 'customer')}."]


def _accuracy(counts: list[Counts], card: Card) -> list[str]:
    if not (labelled := sum(piece.labelled for piece in counts)):
        return []
    error = sum(piece.error for piece in counts) / labelled
    rows = f'Where the table has "{card.target.name}" ({counted(labelled, "row")})'
    if card.target.classes:
        return [f"{rows}, the prediction is right in {1 - error:.2%}."]
    return [f"{rows}, the prediction is off by {error:,.4g} on average."]


def _drift(histograms: list[Histogram], counts: list[Ints]) -> pl.DataFrame:
    rows = [each.drift(bins) for each, bins in zip(histograms, counts, strict=True)]
    table = pl.DataFrame(rows, schema_overrides={"unseen_share": pl.Float64})
    return table.sort("psi", descending=True, maintain_order=True)


def _drift_notes(drift: pl.DataFrame) -> list[str]:
    moved = [
        f"{name} (PSI {psi:.2f})"
        for name, psi in drift.filter("has_drifted")["feature", "psi"].rows()
    ]
    unseen = drift.filter(pl.col("unseen_share") > 0).sort(
        "unseen_share", descending=True, maintain_order=True
    )
    new = [
        f"{name} ({percent(share)} of rows)"
        for name, share in unseen["feature", "unseen_share"].rows()
    ]
    return [f"Drifted from the training rows: {listed(moved, NAMED)}."] * bool(moved) + [
        f"Categories that were absent or rare in training: {listed(new, NAMED)}."
    ] * bool(new)
