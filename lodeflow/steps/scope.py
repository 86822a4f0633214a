"""What the two mining steps share: the lines in scope, the level of the items, and their names."""

from collections.abc import Iterable

import polars as pl

from lodeflow.config.mining_steps import BasketScope
from lodeflow.store.database import script
from lodeflow.store.version import Version
from lodeflow.wording import listed

FINDINGS = 5
PATH_SIGN = " > "


def purchases_sql(source: Version, scope: BasketScope) -> str:
    limit = scope.max_basket_size or "NULL"
    return script("mining/purchases", transactions=source.sql(), max_basket_size=limit)


def at_level(lines: pl.DataFrame, source: Version, level: str | None) -> pl.DataFrame:
    """Replace each item by its group at `level`, and leave out the lines that have none."""
    if level is None:
        return lines
    depth = source.manifest.parameters["products"]["hierarchy"].index(level) + 1
    paths = source.frame("items").select("item", path=pl.col("hierarchy").list.head(depth))
    paths = paths.filter(pl.col("path").list.last().is_not_null())
    # A hierarchy is a path, so a name that sits under two parents is shown with enough of them.
    steps = pl.col("path").list.eval(pl.element().fill_null("(none)"))
    tails = [steps.list.tail(size).list.join(PATH_SIGN) for size in range(1, depth + 1)]
    shortest = [pl.when(tail.is_unique()).then(tail) for tail in tails]
    names = paths.select("path").unique().with_columns(group=pl.coalesce(*shortest, tails[-1]))
    groups = paths.join(names, on="path").select("item", "group")
    return lines.join(groups, on="item").with_columns(item="group").drop("group")


class Namer:
    """Says items as a person knows them."""

    def __init__(self, source: Version, level: str | None, frequent: pl.Series) -> None:
        """A name needs its code, or its parents, only where another `frequent` item shares it."""
        if level:
            items = frequent.unique().to_frame("item")
            items = items.with_columns(label=pl.col("item").str.split(PATH_SIGN).list.last())
            longer = pl.col("item")
        else:
            items = source.frame("items").filter(pl.col("item").is_in(frequent.implode()))
            longer = pl.format("{} ({})", "label", "item")
        label = pl.when(pl.col("label").is_unique()).then("label").otherwise(longer)
        self._labels = dict(items.select("item", label).rows())

    def __call__(self, items: Iterable[str]) -> str:
        return listed([self._labels[item] for item in items])
