"""A mining step's lines by group: in memory or, if they are many, in partitions on disk."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from lodeflow import resources, spreading
from lodeflow.patterns.dataset import Dataset, P, Shelf
from lodeflow.steps import partitions
from lodeflow.steps.naming import Legend
from lodeflow.steps.partitions import BYTES_PER_LINE, RawPartition
from lodeflow.store.database import Database

Reader = Callable[[], pl.DataFrame]
Encoder = Callable[[pl.DataFrame, pl.DataFrame | None], P]  # of lines, under a taxonomy


class Group(NamedTuple):
    key: str | None
    readers: list[Reader]  # no basket or entity lies in two
    shelf: Shelf | None = None

    def dataset(self, encode: Encoder[P], legend: Legend) -> Dataset[P]:
        loaders = [partial(_encoded, encode, legend, read) for read in self.readers]
        return Dataset(loaders, legend.taxonomy, self.shelf)


class Groups(NamedTuple):
    """Small groups come in batches, each of which fits in memory. A large one has partitions."""

    batches: list[Reader]
    large: list[Group]
    side_by_side: int = 1  # batches

    def each(self) -> Iterator[Group]:
        for read in self.batches:
            yield from groups_in(read())
        yield from self.large


def groups_in(lines: pl.DataFrame) -> list[Group]:
    if lines["group_key"].null_count() == len(lines):
        return [Group(None, [lambda: lines])]
    parts = lines.partition_by("group_key", as_dict=True)
    return [Group(name, [partial(parts.__getitem__, (name,))]) for (name,) in sorted(parts)]


def in_memory(database: Database, query: str) -> Groups:
    lines = _net(database.frame(query))
    return Groups([lambda: lines], [])


def on_disk(
    database: Database,
    query: str,
    owner: str,
    sizes: list[tuple[str | None, int]],
    most_whole: int,
    folder: Path,
) -> Groups:
    """`sizes` has the lines of each group. One of more than `most_whole` is cut by `owner`."""
    places = _places(sizes, most_whole)
    if len(sizes) == 1:
        parted = f"SELECT *, hash({owner}) % {places['parts'].item()} AS part FROM ({query})"
    else:
        database.register("places", places)
        parted = (
            f"SELECT lines.*, first + (hash({owner}) % parts::UBIGINT)::BIGINT AS part "
            f"FROM ({query}) AS lines JOIN places USING (group_key)"
        )
    count = places.select((pl.col("first") + pl.col("parts")).max()).item()
    if not (parts := partitions.cut(database, parted, count, folder / "lines")):
        return in_memory(database, query)
    resources.require_memory(
        BYTES_PER_LINE * max(part.lines for part in parts.values()),
        f"The largest {owner}, which cannot be split,",
        "Leave it out with `where`.",
    )
    shelf, large = Shelf(folder, partitions.side_by_side(parts.values())), []
    for key, first, count in places.filter(pl.col("parts") > 1).rows():
        own = [parts.pop(number) for number in range(first, first + count) if number in parts]
        large.append(Group(key, [partial(_read, part) for part in own], shelf))
    batches = [partial(_read, part) for part in parts.values()]
    return Groups([*batches], large, partitions.side_by_side(parts.values()))


def most_lines_whole(*, is_levelwise: bool) -> int:
    """The largest group that is mined in one piece. The level-wise method gains from workers."""
    return 0 if is_levelwise and spreading.has_workers() else partitions.lines_in_memory()


def _places(sizes: list[tuple[str | None, int]], most_whole: int) -> pl.DataFrame:
    """Each group's `first` part and number of `parts`. Small groups share a part."""
    size = partitions.part_size(sum(lines for _, lines in sizes))
    rows, unused, room = [], 0, 0
    for key, lines in sizes:
        parts = -(-lines // size) if lines > most_whole else 1
        if lines > room:
            unused, room = unused + parts, size
        rows.append((key, unused - parts, parts))
        room -= lines
    schema = {"group_key": pl.String, "first": pl.Int64, "parts": pl.Int64}
    return pl.DataFrame(rows, schema, orient="row")


def _read(part: RawPartition) -> pl.DataFrame:
    resources.require_memory(BYTES_PER_LINE * part.lines, "A partition")
    return _net(part.read())


def _net(lines: pl.DataFrame) -> pl.DataFrame:
    """A return stays, for its amount, only where its basket has a purchase of the same product."""
    if "is_purchase" not in lines:
        return lines
    keys = ["basket", "product" if "product" in lines else "item"]
    is_kept = lines["is_purchase"].clone()
    returns = lines[keys].with_row_index("line").filter(~is_kept)
    nearby = lines[keys].filter(is_kept & lines["basket"].is_in(returns["basket"].implode()))
    is_kept.scatter(returns.join(nearby, on=keys, how="semi")["line"], True)
    return lines.drop("is_purchase", "product", strict=False).filter(is_kept)


def _encoded(encode: Encoder[P], legend: Legend, read: Reader) -> P:
    part = encode(read(), legend.taxonomy)
    if legend.names is not None:
        part.items = legend.names.gather(part.items)
    return part
