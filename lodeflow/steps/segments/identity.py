"""Ids that stay put: each segment is matched to the last version's segment of the same kind."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from lodeflow import importing
from lodeflow.arrays import Floats, Ints
from lodeflow.cluster import NOISE
from lodeflow.cluster.quality import centres_and_squares
from lodeflow.learning.preparation import Preparation
from lodeflow.store.version import Version

EXEMPLARS = 500  # rows kept of each segment, by which the next version knows it
LEAST_RADIUS = 0.5  # in standard deviations; even a tight segment drifts
SAME_MEMBERS = 0.5  # Jaccard's index


class Found(NamedTuple):
    """This run's segments, labelled from 0 by falling size."""

    entities: pl.Series
    table: pl.DataFrame
    preparation: Preparation
    points: Floats
    labels: Ints
    names: list[str]


def stable_ids(found: Found, earlier: Sequence[Version]) -> tuple[Ints, int]:
    """The id of each label, and the first id that has never been used."""
    unused = max((old.manifest.details.get("unused_id", 0) for old in earlier), default=0)
    matches = {}
    if earlier and "exemplars" in earlier[-1].manifest.tables and found.names:
        matches = _by_kind(found, earlier[-1])
        for label, id in _by_members(found, earlier[-1]):
            if label not in matches and id not in matches.values():
                matches[label] = id
    for label in range(len(found.names)):
        if label not in matches:
            matches[label], unused = unused, unused + 1
    return np.array([matches[label] for label in range(len(matches))], np.int64), unused


def exemplars(found: Found, segments: pl.Series, seed: int) -> pl.DataFrame:
    order = np.random.default_rng(seed).permutation(len(segments))
    places = pl.DataFrame({"row": order, "segment": segments.gather(order)})
    rows = places.filter(pl.int_range(pl.len()).over("segment") < EXEMPLARS)["row"].sort()
    features = found.table.select(found.preparation.columns)[rows].to_struct("features")
    return pl.DataFrame([segments.gather(rows), features])


def moves(segments: pl.DataFrame, previous: Version | None) -> pl.DataFrame:
    """Who changed segment. Someone new has no `from_segment`; someone gone, no `to_segment`."""
    after = segments.select(pl.col("entity").cast(pl.String), to_segment="segment")
    before = _members(previous) if previous else after.rename({"to_segment": "segment"})
    return (
        before.rename({"segment": "from_segment"})
        .join(after, on="entity", how="full", coalesce=True)
        .filter(pl.col("from_segment").ne_missing(pl.col("to_segment")))
        .with_columns(from_version=pl.lit(previous and previous.manifest.version, pl.Int32))
        .sort("entity")
    )


def _by_kind(found: Found, previous: Version) -> dict[int, int]:
    """Pair segments whose centres and spreads differ by under a radius, on today's scale."""
    with importing.alone:
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

    old = previous.frame("exemplars")
    rows, ids = old["features"].struct.unnest(), old["segment"].to_numpy()
    if not all(
        name in rows.columns and _is_alike(rows[name], found.table[name])
        for name in found.preparation.columns
    ):
        # The features have changed, so the old segments are known only by who was in them.
        rows, ids = found.table, _old_ids(found, previous)
    if not (ids != NOISE).any():
        return {}
    old_ids, old_shapes = _shapes(found.preparation.transform(rows), ids)
    _, shapes = _shapes(found.points, found.labels)
    radii = np.maximum.outer(shapes[:, -1], old_shapes[:, -1])
    costs = cdist(shapes, old_shapes) / np.maximum(radii, LEAST_RADIUS)
    pairs = zip(*linear_sum_assignment(np.minimum(costs, 1)), strict=True)
    return {int(label): int(old_ids[old]) for label, old in pairs if costs[label, old] < 1}


def _by_members(found: Found, previous: Version) -> list[tuple[int, int]]:
    """Where everyone's figures moved, as after a change of currency: the same name and people."""
    names = dict(previous.frame("segment_profiles")["segment", "name"].rows())
    both = pl.DataFrame({"label": found.labels, "id": _old_ids(found, previous)})
    overlaps = both.group_by("label", "id").len()
    union = pl.sum("len").over("label") + pl.sum("len").over("id") - pl.col("len")
    same = overlaps.filter(pl.col("len") / union > SAME_MEMBERS)["label", "id"].rows()
    return [pair for pair in same if NOISE not in pair and found.names[pair[0]] == names[pair[1]]]


def _shapes(points: Floats, labels: Ints) -> tuple[Ints, Floats]:
    """The labels but noise, and for each its centre and then its radius."""
    kinds, places = np.unique(labels, return_inverse=True)
    centres, squares = centres_and_squares(points, places)
    radii = np.sqrt(np.bincount(places, squares) / np.bincount(places))
    return kinds[kinds != NOISE], np.column_stack([centres, radii])[kinds != NOISE]


def _is_alike(old: pl.Series, new: pl.Series) -> bool:
    return old.dtype == new.dtype or (old.dtype.is_numeric() and new.dtype.is_numeric())


def _members(version: Version) -> pl.DataFrame:
    return version.frame().select(pl.col("entity").cast(pl.String), "segment")


def _old_ids(found: Found, previous: Version) -> Ints:
    entities = found.entities.cast(pl.String).to_frame()
    known = entities.join(_members(previous), on="entity", how="left", maintain_order="left")
    return known["segment"].fill_null(NOISE).cast(pl.Int64).to_numpy()
