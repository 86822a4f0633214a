"""What changed between two versions, in words and tables."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import polars as pl

from lodeflow.changes import Changes, changes
from lodeflow.config.models import MODEL_KINDS
from lodeflow.plots import names
from lodeflow.plots.models import metric_name
from lodeflow.plots.results import StepResult
from lodeflow.plots.segments import titles
from lodeflow.report.blocks import Column, Sentences, Table, first_of
from lodeflow.wording import counted, listed

COMPARISONS_KEPT = 2  # each may hold a million rows
WAS_BEST, IS_BEST = pl.col("old_rank").is_not_null(), pl.col("new_rank").is_not_null()
PATTERNS = {"rules": "rule", "sequences": "journey"}
VERBS = {"appeared": "appeared", "vanished": "dropped out", "moved": "moved"}


@lru_cache(COMPARISONS_KEPT)
def between(old: StepResult, new: StepResult) -> Changes:
    return changes(new.results.folder, new.name, old.number, new.number)


def sentences(old: StepResult, new: StepResult, group: str | None = None) -> Sentences:
    found = between(old, new)
    told = found.sentences
    if noun := PATTERNS.get(new.manifest.kind):
        told = list(_tallies(_changed_patterns(old, new, group), noun))
    elif new.manifest.kind in MODEL_KINDS:  # whose figures the table gives
        told = (
            new.table("model_promotions").filter(incumbent_version=old.number)["reason"].to_list()
        )
    return Sentences(f"From version {old.number} to version {new.number}", told, found.causes)


def _changed_patterns(old: StepResult, new: StepResult, group: str | None) -> pl.DataFrame:
    found = between(old, new).table
    if new.manifest.kind == "sequences":  # A journey has several steps.
        found = found.filter(pl.col("pattern").list.len() > 1)
    return found if group is None else found.filter(group_key=group)


def _tallies(found: pl.DataFrame, noun: str) -> Iterator[str]:
    """Most changes are in patterns that may be chance, so the best are counted apart."""

    def tally(rows: pl.DataFrame) -> str:
        counts = dict(rows["change"].value_counts().rows())
        return listed([f"{counts[key]:,} {verb}" for key, verb in VERBS.items() if key in counts])

    if found.is_empty():
        yield f"No {noun} changed."
        return
    yield f"{counted(len(found), noun)} changed: {tally(found)}."
    best = tally(found.filter(WAS_BEST | IS_BEST))
    yield f"Of those that clearly beat chance, {best}." if best else "None clearly beats chance."


def comings_and_goings(old: StepResult, new: StepResult, rows: int) -> list[Table]:
    """Of the best rules only, and one for each set of products."""
    products = pl.col("antecedent").list.concat("consequent").list.sort()
    found = (
        between(old, new)
        .table.filter(pl.col("change") != "moved", WAS_BEST | IS_BEST)
        .filter(pl.struct("change", "group_key", products).is_first_distinct())
    )
    caption = f"The best of the step {new.name}, one for each set of products."
    return [
        replace(table, caption=caption, columns=table.columns[:-1], total=None)
        for table in _patterns(found, "rules", rows)
        if table.size
    ]


def tables(old: StepResult, new: StepResult, rows: int, group: str | None = None) -> list[Table]:
    """Only those that have rows."""
    found, kind = between(old, new).table, new.manifest.kind
    if kind in PATTERNS:
        made = _patterns(_changed_patterns(old, new, group), kind, rows)
    elif kind == "segments":
        made = _members(found, old, new, rows)
    elif kind in MODEL_KINDS:
        made = _metrics(found, old, new)
    else:
        return []
    return [table for table in made if table.size]


def _patterns(found: pl.DataFrame, kind: str, rows: int) -> Iterator[Table]:
    if kind == "rules":
        noun, who = "rules", "Baskets"
        words = [Column("Baskets with", "antecedent_text"), Column("Also hold", "consequent_text")]
    else:
        noun, who, words = "journeys", "Made by", [Column("Journey", "pattern_text")]

    def table(title: str, caption: str, own: pl.DataFrame) -> Table:
        columns = [
            Column("Group", "group_key"),
            *words,
            Column("How often, before", "old_confidence", "share"),
            Column("How often, now", "new_confidence", "share"),
            Column(f"{who}, before", "old_support_count", "count"),
            Column(f"{who}, now", "new_support_count", "count"),
            Column(
                "Among the best",
                pl.when(pl.col("change") == "vanished").then(WAS_BEST).otherwise(IS_BEST),
                "flag",
            ),
        ]
        return first_of(title, caption, columns, own, rows)

    first = "The best, which clearly beat chance, come first."
    yield table(f"New {noun}", first, found.filter(change="appeared"))
    yield table(f"{noun.capitalize()} that dropped out", first, found.filter(change="vanished"))
    shift = (pl.col("new_confidence") - pl.col("old_confidence")).abs()
    moved = found.filter(change="moved").sort(
        IS_BEST, shift, descending=True, nulls_last=True, maintain_order=True
    )
    yield table(f"{noun.capitalize()} that moved", f"{first} The largest shifts lead.", moved)


def _members(found: pl.DataFrame, old: StepResult, new: StepResult, rows: int) -> Iterator[Table]:
    sizes = [
        result.table("segment_profiles").select(
            "segment", pl.col("size", "revenue_share").name.prefix(side)
        )
        for side, result in (("old_", old), ("new_", new))
    ]
    who, before, after = names.members(new), titles(old), titles(new)
    columns = [
        Column("Segment", pl.col("segment").replace_strict(before | after)),
        Column(f"{who.capitalize()}, before", "old_size", "count"),
        Column(f"{who.capitalize()}, now", "new_size", "count"),
        Column("Share of revenue, before", "old_revenue_share", "share"),
        Column("Share of revenue, now", "new_revenue_share", "share"),
    ]
    both = sizes[0].join(sizes[1], on="segment", how="full", coalesce=True).sort("segment")
    yield first_of("Segments, before and now", "", columns, both, rows)
    columns = [
        Column(names.member(new), "entity"),
        Column("Was in", pl.col("old_segment").replace_strict(before, default="(new)")),
        Column("Is now in", pl.col("new_segment").replace_strict(after, default="(gone)")),
    ]
    moved_first = pl.concat([found.filter(change=change) for change in ("moved", "came", "went")])
    yield first_of("Who moved", "", columns, moved_first, rows)


def _metrics(found: pl.DataFrame, old: StepResult, new: StepResult) -> Iterator[Table]:
    tested = found.filter(split="test", model=new.name)
    columns = [
        Column("Measure", pl.col("metric").replace({m: metric_name(m) for m in tested["metric"]})),
        Column(f"Version {old.number}", "old_value", "score"),
        Column(f"Version {new.number}", "new_value", "score"),
    ]
    yield Table("Measures, before and now", "Each version on its own test rows.", columns, tested)
