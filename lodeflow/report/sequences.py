"""A `sequences` step in words and tables."""

from dataclasses import replace

from lodeflow.plots import sequences as plots
from lodeflow.plots.results import StepResult
from lodeflow.plots.sequences import SequenceFilter
from lodeflow.report.blocks import Column, Table, Tile, Tiles


def tiles(sequences: StepResult, group: str | None = None) -> Tiles:
    only = SequenceFilter(group=group)
    journeys = plots.counts(sequences, only)
    again = plots.counts(sequences, replace(only, repurchases=True))
    everyone = journeys["entities"] or again["entities"] or sequences.manifest.details["population"]
    return Tiles(
        [
            Tile(f"{everyone:,}", f"{plots.who(sequences)} studied"),
            Tile(f"{journeys['sequences']:,}", "journeys from one product to another"),
            Tile(f"{journeys['best']:,}", "of them clearly beat chance"),
            Tile(f"{again['sequences']:,}", "journeys that repeat a product"),
        ]
    )


def table(sequences: StepResult, only: SequenceFilter, rows: int) -> Table:
    unit = " (days)" if plots.has_clock(sequences) else ""
    columns = [
        Column("Journey", "pattern_text"),
        Column(plots.who(sequences).capitalize(), "support_count", "count", "All who made it."),
        Column("Took the last step", "confidence", "share", "Of those who took the steps before."),
        Column("By chance", "expected", "share", "The same share in shuffled histories."),
        Column(f"Typical wait{unit}", "wait_median", "number", "The median, for the last step."),
        Column("Quickest quarter within", "wait_q1", "number"),
        Column("Slowest quarter after", "wait_q3", "number"),
        Column("Beats chance", "is_best", "flag"),
    ]
    return Table(
        "Journeys that repeat a product" if only.repurchases else "All journeys",
        "",
        columns[:-1] if only.repurchases else columns,
        plots.listing(sequences, only, rows),
        plots.counts(sequences, only)["sequences"],
        lambda: plots.listing(sequences, only, None),
    )
