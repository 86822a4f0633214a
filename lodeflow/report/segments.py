"""A `segments` step in words and tables."""

from collections.abc import Iterator

import polars as pl

from lodeflow.cluster import NOISE
from lodeflow.plots import names
from lodeflow.plots.results import StepResult
from lodeflow.plots.segments import titles
from lodeflow.report.blocks import Column, Notice, Table, Tile, Tiles, count_tile, first_of
from lodeflow.wording import percent

MEASURES = {
    "silhouette": ("Separation", "The silhouette, from -1 to 1. Higher is more distinct."),
    "chance_silhouette": ("Separation by chance", "What a cloud of random points would get."),
    "stability": ("Stability", "From 0 to 1: how alike the segments are when made again."),
    "davies_bouldin": ("Overlap", "The Davies-Bouldin index. Lower is more distinct."),
    "sse": ("Spread within segments", "The sum of squared distances to the segments' centres."),
    "noise_share": ("Share of outliers", "Those who belong to no segment."),
    "largest_share": ("Share of the largest segment", "Near 1, the segments say little."),
}
# The findings that the table of profiles and the comparison already give.
TOLD_ELSEWHERE = ("Segment ", "Outliers (", "Since the last version")


def tiles(segments: StepResult) -> Tiles:
    profiles, who = segments.table("segment_profiles"), names.members(segments)
    proper = profiles.filter(pl.col("segment") != NOISE)
    shown = [
        Tile(f"{profiles['size'].sum():,}", who),
        count_tile(len(proper), "segment", "segments"),
    ]
    if outliers := profiles.filter(segment=NOISE)["size"].sum():
        shown.append(count_tile(int(outliers), "outlier", "outliers, who fit no segment"))
    if proper["revenue_share"].count():
        top = proper.drop_nulls("revenue_share").sort("revenue_share").row(-1, named=True)
        words = f"of revenue from {percent(top['share'])} of {who} (segment {top['segment']})"
        shown.append(Tile(percent(top["revenue_share"]), words))
    return Tiles(shown)


def doubts(segments: StepResult) -> Iterator[Notice]:
    findings = segments.manifest.summary.findings
    if said := [finding for finding in findings if not finding.startswith(TOLD_ELSEWHERE)]:
        yield Notice("Good to know", " ".join(said))


def profiles(segments: StepResult, rows: int) -> Table:
    description = pl.col("description")
    return first_of(
        "Profiles",
        "",
        [
            Column("Segment", pl.col("segment").replace_strict(titles(segments))),
            Column(
                "A typical member",
                description.str.head(1).str.to_uppercase() + description.str.slice(1),
            ),
            Column(names.members(segments).capitalize(), "size", "count"),
            Column("Share", "share", "share"),
            Column("Revenue", pl.col("revenue").cast(pl.Float64), "count"),
            Column("Share of revenue", "revenue_share", "share"),
        ],
        segments.table("segment_profiles"),
        rows,
    )


def measures(segments: StepResult) -> Table:
    def words(place: int) -> pl.Expr:
        return pl.col("metric").replace({name: told[place] for name, told in MEASURES.items()})

    return Table(
        "Are the segments real?",
        "Real clusters are clearly more separate than chance would make them, and stable.",
        [
            Column("Measure", words(0)),
            Column("Meaning", words(1)),
            Column("Value", "value", "score"),
        ],
        segments.table("segment_metrics"),
    )


def members(segments: StepResult, segment: int | None, search: str, rows: int) -> Table:
    query, given = segments.script("segment_members"), {"segment": segment, "search": search}
    return Table(
        "Members",
        "",
        [
            Column(names.member(segments), "entity"),
            Column("Segment", pl.col("segment").replace_strict(titles(segments), default=None)),
        ],
        segments.ask(f"{query} LIMIT {rows}", **given),
        segments.ask(f"SELECT count(*) FROM (\n{query})", **given).item(),
        lambda: segments.fetch(query, **given),
    )
