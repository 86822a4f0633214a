"""The items of a mining step: their level in the hierarchy, and their names for people."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, TypeVar

import polars as pl

from lodeflow.config.mining_steps import ALL_LEVELS, MiningStep
from lodeflow.config.sources import levels_in
from lodeflow.errors import suggest
from lodeflow.store.version import Version
from lodeflow.wording import listed

PATH_SIGN = " > "
ITEM_SETTINGS = [
    f"{verb}_{noun}"
    for verb in ("require", "ban")
    for noun in ("items", "antecedent", "consequent")
]

S = TypeVar("S", bound=MiningStep)


class Legend(NamedTuple):
    """What a partition needs to know about the items of its lines."""

    taxonomy: pl.DataFrame | None
    names: pl.Series | None  # with a single level, whose lines have only their places here


class Naming:
    def __init__(self, source: Version, level: str | None) -> None:
        self._items, self._level = source.frame("items"), level
        self._levels = levels_in(source.manifest.parameters)

    @cached_property
    def groups(self) -> pl.DataFrame | None:
        """With a single level: rows (item, name) for the items that have a group there."""
        return None if self._level in (None, ALL_LEVELS) else self._groups_at(str(self._level))

    @cached_property
    def taxonomy(self) -> pl.DataFrame | None:
        """With all levels: rows (item, ancestor), where a group is called `level: name`."""
        if self._level != ALL_LEVELS:
            return None
        chains = self._items.select("item")
        for level in reversed(self._levels):
            names = self._groups_at(level).select(
                "item", (f"{level}: " + pl.col("name")).alias(f"at {level}")
            )
            chains = chains.join(names, on="item", how="left")
        columns = chains.columns
        pairs = [
            chains.select(pl.col(lower).alias("item"), pl.col(upper).alias("ancestor"))
            for place, lower in enumerate(columns)
            for upper in columns[place + 1 :]
        ]
        return pl.concat(pairs).drop_nulls().unique()

    @cached_property
    def legend(self) -> Legend:
        names = None if self.groups is None else self.groups["name"].unique().sort()
        return Legend(self.taxonomy, names)

    @cached_property
    def labels(self) -> pl.DataFrame:
        """Rows (item, label) for all that the step mines."""
        if self.legend.names is not None:
            names = self.legend.names.to_frame("item")
            return names.with_columns(label=pl.col("item").str.split(PATH_SIGN).list.last())
        own = self._items.select("item", "label")
        if self.taxonomy is None:
            return own
        return pl.concat([own, self.taxonomy.select(item="ancestor", label="ancestor").unique()])

    def resolve(self, names: Iterable[object]) -> tuple[list[str], list[str]]:
        """The items that these codes or labels stand for, in any case; and notes on the rest."""
        items: list[str] = []
        notes = []
        for name in map(str, names):
            folded = name.strip().lower()
            tests = [
                pl.col("item") == name,
                *(pl.col(c).str.to_lowercase() == folded for c in ("item", "label")),
            ]
            found = next((rows for test in tests if len(rows := self.labels.filter(test))), None)
            items += [name] if found is None else found["item"].to_list()
            if found is None:
                notes.append(
                    f'There is no item "{name}". {suggest(name, self.labels["label"].sort())}'
                )
        return items, notes

    def with_items_resolved(self, step: S) -> tuple[S, list[str]]:
        found = {
            name: self.resolve(getattr(step, name))
            for name in ITEM_SETTINGS
            if getattr(step, name, ())
        }
        update = {name: tuple(items) for name, (items, _) in found.items()}
        return step.model_copy(update=update), [
            note for _, notes in found.values() for note in notes
        ]

    def words_for(self, frequent: pl.Series) -> "Words":
        """A label needs its code, or its parents, only where another `frequent` item shares it."""
        longer = pl.format("{} ({})", "label", "item") if self.groups is None else pl.col("item")
        label = pl.when(pl.col("label").is_unique()).then("label").otherwise(longer)
        return Words(
            self.labels.filter(pl.col("item").is_in(frequent.implode()))
            .select("item", label)
            .rows()
        )

    def _groups_at(self, level: str) -> pl.DataFrame:
        depth = self._levels.index(level) + 1
        paths = self._items.select("item", path=pl.col("hierarchy").list.head(depth))
        paths = paths.filter(pl.col("path").list.last().is_not_null())
        # A hierarchy is a path, so a name that sits under two parents is shown with enough of them.
        steps = pl.col("path").list.eval(pl.element().fill_null("(none)"))
        tails = [steps.list.tail(size).list.join(PATH_SIGN) for size in range(1, depth + 1)]
        shortest = [pl.when(tail.is_unique()).then(tail) for tail in tails]
        names = paths.select("path").unique().with_columns(name=pl.coalesce(*shortest, tails[-1]))
        return paths.join(names, on="path").select("item", "name")


class Words(dict[str, str]):
    def __call__(self, items: Iterable[str]) -> str:
        return listed([self[item] for item in items])
