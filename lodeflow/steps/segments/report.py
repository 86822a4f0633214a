"""Segments in plain words."""

from collections.abc import Iterator

import polars as pl

from lodeflow.cluster import NOISE
from lodeflow.wording import counted, listed, percent

SEGMENTS_DESCRIBED = 10


def headline(profiles: pl.DataFrame, noun: str, measures: dict[str, float]) -> str:
    sizes = dict(profiles["segment", "size"].rows())
    everyone, outliers = counted(sum(sizes.values()), noun), sizes.pop(NOISE, 0)
    segments = counted(len(sizes), "segment")
    if outliers:
        return f"{counted(outliers, 'outlier')} among {everyone}; the rest form {segments}"
    if "chance_silhouette" not in measures:
        return f"{segments} of {everyone}"
    return (
        f"{segments} of {everyone} (silhouette {measures['silhouette']:.2f}, "
        f"against {measures['chance_silhouette']:.2f} by chance)"
    )


def findings(profiles: pl.DataFrame) -> Iterator[str]:
    """The outliers, and then the largest segments."""
    is_noise = pl.col("segment") == NOISE
    largest = profiles.sort(is_noise, "size", descending=True, maintain_order=True)
    for row in largest.head(SEGMENTS_DESCRIBED).sort("segment").iter_rows(named=True):
        title = f"Segment {row['segment']}, {row['name']}" if row["segment"] >= 0 else "Outliers"
        weight = percent(row["share"])
        if row["revenue_share"] is not None:
            weight += f", with {percent(row['revenue_share'])} of revenue"
        yield f"{title} ({weight}): typically {row['description']}."


def changes(profiles: pl.DataFrame, before: pl.DataFrame, moves: pl.DataFrame, noun: str) -> str:
    now, then = (set(table["segment"]) - {NOISE} for table in (profiles, before))
    moved = moves.drop_nulls()
    parts = [f"{counted(len(moved), noun)} changed segment"]
    for ids, state in ((now - then, "new"), (then - now, "gone")):
        if len(ids) > SEGMENTS_DESCRIBED:
            parts.append(f"{len(ids):,} segments are {state}")
        elif ids:
            names = listed([str(id) for id in sorted(ids)])
            parts.append(
                f"segments {names} are {state}"
                if ids - {min(ids)}
                else f"segment {names} is {state}"
            )
    return f"Since the last version, {'; '.join(parts)}."
