"""The tables that describe a version's segments. `sql/views` says what a row of each is."""

import numpy as np
import polars as pl

from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import NOISE
from lodeflow.learning.columns import as_numbers
from lodeflow.steps.segments.profiles import Profile

REVENUE_COLUMNS = ("monetary", "revenue", "spend", "amount", "sales")
TRAIT_COLUMNS = {
    "segment": pl.Int32(),
    "feature": pl.String(),
    "level": pl.String(),
    "typical": pl.Float64(),
    "overall": pl.Float64(),
    "difference": pl.Float64(),
}


def profiles(segments: pl.Series, table: pl.DataFrame, by_id: dict[int, Profile]) -> pl.DataFrame:
    numbers = {column.name.lower(): column for column in table if column.dtype.is_numeric()}
    money = next((numbers[name] for name in REVENUE_COLUMNS if name in numbers), None)
    revenue = pl.lit(None) if money is None else as_numbers(money)
    # Exact sums, which are the same in any order.
    rows = segments.to_frame().with_columns(revenue=revenue.cast(pl.Decimal(38, 6), strict=False))
    totals = rows.group_by("segment").agg(
        size=pl.len().cast(pl.Int64),
        revenue=pl.when(pl.count("revenue") > 0).then(pl.sum("revenue")),
    )
    segment, total = pl.col("segment"), pl.sum("revenue").cast(pl.Float64)
    return totals.sort(segment == NOISE, segment).select(
        segment,
        name=segment.replace_strict({id: own.name for id, own in by_id.items()}),
        size="size",
        share=pl.col("size") / len(segments),
        revenue="revenue",
        revenue_share=pl.when(total > 0).then(pl.col("revenue").cast(pl.Float64) / total),
        description=segment.replace_strict({id: own.description for id, own in by_id.items()}),
    )


def traits(by_id: dict[int, Profile]) -> pl.DataFrame:
    rows = [(id, *trait[:5]) for id in sorted(by_id) for trait in by_id[id].traits]
    return pl.DataFrame(rows, TRAIT_COLUMNS, orient="row")


def metrics(measures: dict[str, float]) -> pl.DataFrame:
    return pl.DataFrame({"metric": list(measures), "value": list(measures.values())})


def curves(points: list[tuple[str, float, float]]) -> pl.DataFrame:
    columns = {"curve": pl.String(), "x": pl.Float64(), "y": pl.Float64()}
    return pl.DataFrame(
        [(name, float(x), float(y)) for name, x, y in points], columns, orient="row"
    )


def tree(matrix: Floats) -> pl.DataFrame:
    merges = pl.DataFrame(matrix, ["left_node", "right_node", "height", "size"], orient="row")
    merges = merges.with_row_index("node", len(matrix) + 1)
    return merges.with_columns(pl.exclude("height").cast(pl.Int64))


def probabilities(entities: pl.Series, ids: Ints, chances: Floats) -> pl.DataFrame:
    """`ids` has the segment of each column of `chances`, or noise for one that has no members."""
    order = np.argsort(ids)[np.count_nonzero(ids == NOISE) :]
    return pl.DataFrame(
        {
            "entity": entities.gather(np.repeat(np.arange(len(entities)), len(order))),
            "segment": np.tile(ids[order].astype(np.int32), len(entities)),
            "probability": chances[:, order].ravel(),
        }
    ).sort("entity", maintain_order=True)
