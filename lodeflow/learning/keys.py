"""Hashes of values and rows that are the same in every run, on every machine."""

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from lodeflow.arrays import Floats
from lodeflow.learning.arrays import Keys
from lodeflow.learning.columns import as_floats, is_number

COPIES_KEPT_TOGETHER = 4
MOST_COPIES, LEAST_DISTINCT = 10, 30  # beyond these, rows are alike because the table is coarse


def mixed(keys: Keys) -> Keys:
    """The finaliser of SplitMix64, which takes 0 to 0."""
    keys = (keys ^ keys >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> 27) * np.uint64(0x94D049BB133111EB)
    return np.asarray(keys ^ keys >> 31, np.uint64)


def fractions(keys: Keys) -> Floats:
    """Evenly spread between 0 and 1."""
    return (keys >> 11) / 2.0**53


def text_keys(column: pl.Series) -> Keys:
    text = column.cast(pl.String).fill_null("")
    distinct = text.unique()
    keys = np.fromiter((xxh3_64_intdigest(each.encode()) for each in distinct), np.uint64)
    return text.replace_strict(distinct, keys, return_dtype=pl.UInt64).to_numpy()


def content_keys(table: pl.DataFrame) -> Keys:
    """The order of the columns plays no part, nor whether a number is stored as a whole one."""
    total = np.zeros(len(table), np.uint64)
    for column in table:
        if is_number(column):
            # A blank becomes infinity, and adding 0 makes -0 plain 0.
            keys = (np.fmin(as_floats(column), np.inf) + 0.0).view(np.uint64)
        elif column.dtype.is_nested() or column.dtype == pl.Binary:
            continue
        else:
            keys = text_keys(column)
        total += mixed(keys ^ np.uint64(xxh3_64_intdigest(column.name.encode())))
    return mixed(total)


def anonymous_keys(contents: Keys, labels: Keys) -> Keys:
    """Stand-ins for ids.

    A few copies of a row share a key, so that a model is not tested on what it has seen. Many
    copies are a common case, as in a table of a few categories, and belong on every side.
    """
    rows = pl.DataFrame({"content": contents, "label": labels})
    # Shuffled, or else the copies that share a key would also share their label.
    rows = rows.with_columns(turn=pl.int_range(pl.len(), dtype=pl.UInt64).over("content", "label"))
    rows = rows.with_columns(lot=mixed(contents + mixed(labels + rows["turn"].to_numpy())))
    copy = rows.select(pl.col("lot").rank("ordinal").over("content") - 1).to_series().to_numpy()
    return mixed(contents + (copy // COPIES_KEPT_TOGETHER).astype(np.uint64))


def with_copies(groups: Keys, contents: Keys, ids: pl.Series) -> Keys:
    """Copies of a row join the group of the lowest id, which a later copy seldom has.

    A row whose id has other rows stays with those.
    """
    rows = pl.DataFrame({"group": groups, "content": contents, "id": ids.cast(pl.String)})
    if not LEAST_DISTINCT <= rows["content"].n_unique() < len(rows):
        return groups
    id, content = pl.col("id"), pl.col("content")
    copies = (
        rows.with_row_index("row")
        .filter(id.is_null() | id.is_unique())
        .filter(pl.len().over(content).is_between(2, MOST_COPIES))
        .sort(id.str.len_bytes(), id, "group")
        .select("row", pl.col("group").first().over(content))
    )
    groups = groups.copy()
    groups[copies["row"].to_numpy()] = copies["group"].to_numpy()
    return groups
