"""A taxonomy as the table of every item's ancestors."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

import polars as pl

from lodeflow.errors import ConfigError


def ancestor_table(parents: Mapping[Any, Any], dtype: pl.DataType) -> pl.DataFrame:
    """Rows (item, ancestor), from each item's parent or collection of parents."""
    if not isinstance(parents, Mapping):
        raise ConfigError("taxonomy: give a mapping from each item to its parent, or parents.")
    graph = {
        item: set(up) if isinstance(up, list | tuple | set | frozenset) else {up}
        for item, up in parents.items()
    }
    ancestors: dict[Any, set[Any]] = {}
    try:
        for item in TopologicalSorter(graph).static_order():
            above = graph.get(item, set()) - {None}
            ancestors[item] = above.union(*(ancestors[parent] for parent in above))
    except CycleError as error:
        raise ConfigError(f'taxonomy: "{error.args[1][0]}" is its own ancestor.') from None
    pairs = [(item, ancestor) for item, above in ancestors.items() for ancestor in above]
    try:
        columns = [pl.Series([pair[side] for pair in pairs], dtype=dtype) for side in (0, 1)]
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        raise ConfigError(
            f"taxonomy: its names must be of the items' type, {dtype.base_type()}."
        ) from None
    return pl.DataFrame({"item": columns[0], "ancestor": columns[1]})
