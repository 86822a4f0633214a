"""Baskets or histories in one or more partitions, and the frequent items among them."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from operator import call
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar
from uuid import uuid4

import numpy as np
import polars as pl
from more_itertools import chunked, flatten

from lodeflow.arrays import Bools, Int32s, Ints
from lodeflow.config.mining import MiningSettings
from lodeflow.errors import ConfigError
from lodeflow.patterns.encoding import Codes, encode, encode_items
from lodeflow.patterns.runs import WORTH_A_THREAD
from lodeflow.sharing import share
from lodeflow.spreading import spreading, worker_threads

BUNDLES_PER_WORKER, MOST_IN_A_BUNDLE = 2, 4


class Partition:
    """Whole baskets or entities, in memory. A subclass sets `population` and `counts`."""

    population: int
    counts: Ints  # for each of `items`, how many baskets or entities have it

    def _encode(
        self, owner: pl.Series, item: pl.Series, taxonomy: pl.DataFrame | None
    ) -> tuple[Codes, Int32s, Ints | slice]:
        """The owners of all lines, the item codes, and the line that each item stands on.

        A line without an item only makes its owner count. Ancestors follow the lines' own items.
        """
        lines: Ints | slice = slice(None)
        self._own_items = len(item) - item.null_count()
        if item.null_count() or taxonomy is not None:
            rows = item.to_frame("item").with_row_index("line").drop_nulls()
            if taxonomy is not None:
                rows = pl.concat(
                    [rows, rows.join(taxonomy, on="item").select("line", item="ancestor")]
                )
            item, lines = rows["item"], rows["line"].to_numpy().astype(np.int64)
        each: Callable[..., Iterable[Codes]] = share if len(owner) >= WORTH_A_THREAD else map
        (codes, self.items), owners = each(call, [encode_items, encode], [item, owner])
        return owners, codes, lines

    def codes_of(self, items: pl.Series) -> Ints:
        """The code of each item here. One that is absent gets the spare code after the last."""
        if self.items.is_empty() or items.is_empty():
            return np.zeros(len(items), np.int64)
        # The own items are distinct and come first, so they keep their codes.
        codes, spare = encode(pl.concat([self.items, items])).codes, len(self.items)
        return np.minimum(codes[spare:], spare, dtype=np.int64)


P = TypeVar("P", bound=Partition)
T = TypeVar("T")


class Vocabulary(NamedTuple):
    """The frequent items. An item's place here is its token."""

    items: pl.Series
    counts: Ints
    ancestors: Int32s  # a row of tokens per item, filled up with -1
    ranks: Int32s  # each item's place when they are sorted by value

    def marks(self, wanted: Sequence[Any]) -> Bools:
        """Which items are among `wanted`."""
        return np.isin(np.arange(len(self.items)), _places(self.items, wanted))

    def reordered(self, order: Ints) -> Self:
        token_of = np.append(np.argsort(order), -1).astype(np.int32)
        return type(self)(
            self.items[order],
            self.counts[order],
            token_of[self.ancestors[order]],
            self.ranks[order],
        )


class Shelf(NamedTuple):
    """Where encoded partitions wait between passes."""

    folder: Path
    side_by_side: int  # how many of them fit in memory together


class Census(NamedTuple):
    population: int
    items: pl.Series
    counts: Ints


class Dataset(Generic[P]):
    """One partition in memory, or several on a shelf, each loaded when its turn comes."""

    def __init__(
        self,
        loaders: Sequence[Callable[[], P]],
        taxonomy: pl.DataFrame | None = None,
        shelf: Shelf | None = None,
    ) -> None:
        """`taxonomy` has a row (item, ancestor) for every ancestor, and the partitions know it."""
        self.taxonomy = taxonomy
        self._only = loaders[0]() if len(loaders) == 1 else None
        if part := self._only:
            self._census = Census(part.population, part.items, part.counts)
            return
        assert shelf
        self._side_by_side = shelf.side_by_side
        self._paths = [shelf.folder / uuid4().hex for _ in loaders]
        pieces = list(zip(loaders, self._paths, strict=True))
        shelve = partial(_summed, _shelve, _added)
        self._census = reduce(_added, self._spread(shelve, pieces, "encoding partitions"))

    def map(self, function: Callable[[P], T], activity: str = "counting") -> Iterator[T]:
        """One pass over the data: `function` of each partition, on the workers if there are any."""
        if self._only:
            return iter([function(self._only)])
        return flatten(self._spread(partial(_applied, function), self._paths, activity))

    def total(self, function: Callable[[P], T], add: Callable[[T, T], T]) -> T:
        """Like `map`, for results that add up. Each worker adds its own, and so sends fewer."""
        if self._only:
            return function(self._only)
        summed = partial(_summed, partial(_applied_to, function), add)
        return reduce(add, self._spread(summed, self._paths, "counting"))

    def first(self) -> P:
        return self._only or _unshelve(self._paths[0])

    def _spread(
        self, function: Callable[[Any], T], pieces: Sequence[Any], activity: str
    ) -> Iterator[T]:
        # Handing out a piece costs Dask as much as a quick pass over a partition.
        size = len(pieces) // (BUNDLES_PER_WORKER * (worker_threads() or len(pieces)))
        bundles = list(chunked(pieces, min(max(size, 1), MOST_IN_A_BUNDLE)))
        return spreading(function, bundles, activity=activity, side_by_side=self._side_by_side)

    def in_memory(self, settings: MiningSettings) -> P | None:
        """All the data, if the depth-first method is to mine it."""
        if settings.target != "all" and self.taxonomy is not None:
            raise ConfigError("target: patterns across levels cannot be closed or maximal.")
        return None if settings.method == "levelwise" else self._only

    @property
    def population(self) -> int:
        return self._census.population

    @property
    def item_count(self) -> int:
        return int(np.count_nonzero(self._census.counts))

    def vocabulary(self, min_count: int, banned: Sequence[Any] = ()) -> Vocabulary:
        """The frequent items, sorted by value and so free of row order."""
        _, items, counts = self._census
        is_frequent = counts >= min_count
        is_frequent[_places(items, banned)] = False
        frequent = np.flatnonzero(is_frequent)
        # Indexing, unlike `gather`, spares a small call the start of Polars' query engine.
        frequent = frequent[items[frequent].arg_sort().to_numpy()]
        items = items[frequent]
        return Vocabulary(
            items, counts[frequent], self._ancestors(items), np.arange(len(items), dtype=np.int32)
        )

    def _ancestors(self, items: pl.Series) -> Int32s:
        if self.taxonomy is None:
            return np.empty((len(items), 0), np.int32)
        tokens = items.to_frame("item").with_row_index("token")
        pairs = self.taxonomy.join(tokens, on="item").join(
            tokens, left_on="ancestor", right_on="item"
        )
        token, above, place = (
            pairs.select("token", "token_right", pl.int_range(pl.len()).over("token").alias("n"))
            .to_numpy()
            .T
        )
        ancestors = np.full((len(items), place.max(initial=-1) + 1), -1, np.int32)
        ancestors[token, place] = above
        return ancestors


def _shelve(piece: tuple[Callable[[], Partition], Path]) -> Census:
    load, path = piece
    part, draft = load(), path.with_name(uuid4().hex)
    # Arrays as they lie in memory, for this step's own later passes only.
    with draft.open("wb") as file:
        pickle.dump(part, file, pickle.HIGHEST_PROTOCOL)
    draft.replace(path)
    return Census(part.population, part.items, part.counts)


def _unshelve(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def _applied(function: Callable[[Any], T], paths: list[Path]) -> list[T]:
    return [_applied_to(function, path) for path in paths]


def _applied_to(function: Callable[[Any], T], path: Path) -> T:
    return function(_unshelve(path))


def _summed(function: Callable[[Any], T], add: Callable[[T, T], T], pieces: list[Any]) -> T:
    return reduce(add, map(function, pieces))


def _added(one: Census, other: Census) -> Census:
    tables = [pl.DataFrame({"item": each.items, "count": each.counts}) for each in (one, other)]
    total = pl.concat(tables).group_by("item").sum()
    return Census(one.population + other.population, total["item"], total["count"].to_numpy())


def _places(items: pl.Series, wanted: Sequence[Any]) -> Ints:
    if not wanted or items.is_empty():
        return np.empty(0, np.int64)
    values = items.to_list()
    if any(isinstance(each, str) != isinstance(values[0], str) for each in wanted):
        raise ConfigError(f"The items are of type {items.dtype}, and {list(wanted)} are not.")
    chosen = set(wanted)
    return np.flatnonzero([value in chosen for value in values])
