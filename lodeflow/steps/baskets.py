"""A source's lines summed to baskets, in memory that does not grow with the lines."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from uuid import uuid4

from lodeflow import progress
from lodeflow.spreading import spread
from lodeflow.steps import partitions
from lodeflow.steps.slices import slices
from lodeflow.store.database import Database, literal, parquet_scan, script
from lodeflow.store.version import Version

ACTIVITY = "summing baskets"
MOST_LINES_AT_ONCE = 2_000_000
MOST_LINES_IN_A_SLICE = 1_000_000


def lines_before(lines: str, end: datetime | None) -> str:
    return f"FROM ({lines}) WHERE occurred_at < TIMESTAMP {literal(end)}" if end else lines


def add_baskets(database: Database, source: Version, end: datetime | None, folder: Path) -> None:
    """Give the database `baskets`, as in `sql/features/baskets.sql`. Its files go in `folder`.

    Exports keep a basket's lines together. So many lines are summed in slices as they are stored,
    and only the baskets that turn out to lie in several slices are summed again.
    """
    progress.report(ACTIVITY)
    lines, count = lines_before(source.sql(), end), source.row_count("lines")
    if count <= min(MOST_LINES_AT_ONCE, partitions.lines_in_memory()):
        database.execute(f"CREATE TABLE baskets AS {_baskets(lines)}")
        return
    size = partitions.part_size(count, MOST_LINES_IN_A_SLICE)
    sums = _summed([lines_before(q, end) for q in slices(source, size, database)], size, folder)
    database.execute(script("features/straddlers", sums=sums))
    ((straddling,),) = database.rows("SELECT sum(lines) FROM straddlers")
    if straddling:
        count = -(-straddling // size)
        parted = (
            "SELECT basket, customer, occurred_at, item, quantity, amount, "
            f"hash(basket) % {count} AS part FROM ({lines}) SEMI JOIN straddlers USING (basket)"
        )
        parts = partitions.cut(database, parted, count, folder / "lines")
        again = _summed(parts.values(), size, folder)
        sums += f" ANTI JOIN straddlers USING (basket) UNION ALL FROM {again}"
    database.execute(f"CREATE VIEW baskets AS FROM {sums}")


def _summed(pieces: Iterable[str | partitions.RawPartition], size: int, folder: Path) -> str:
    """A scan with a file of baskets for each query or part, which has about `size` lines."""
    fitting = partitions.lines_in_memory() // size
    paths = spread(partial(_save, folder), pieces, activity=ACTIVITY, side_by_side=fitting)
    return parquet_scan(paths)


def _save(folder: Path, lines: str | partitions.RawPartition) -> Path:
    with Database() as database:
        if isinstance(lines, partitions.RawPartition):
            database.register("part", lines.read())
            lines = "FROM part"
        database.write(_baskets(lines), path := folder / uuid4().hex)
    return path


def _baskets(lines: str) -> str:
    return script("features/baskets", transactions=lines)
