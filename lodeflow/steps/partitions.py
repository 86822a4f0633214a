"""Lines that are too many for memory, cut into Parquet files that fit."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lodeflow import resources, spreading, threads
from lodeflow.store.database import ROW_GROUP, Database, literal
from lodeflow.store.version import Version

BYTES_PER_LINE = 300  # as a frame, as codes, and in the kernels' indexes
# Larger ones save nothing, and leave the processor's caches.
MOST_LINES = 1_000_000
PARTS_PER_WORKER = 4
LEAST_ROW_GROUP = 2_048


class Part(NamedTuple):
    paths: list[Path]
    lines: int


def lines_in(source: Version, database: Database) -> int:
    """At most so many are a source's lines. It reads only the files' footers."""
    ((lines,),) = database.rows(f"SELECT count(*) FROM ({source.sql('lines')})")
    return int(lines)


def lines_in_memory() -> int:
    return resources.whole_budget() // BYTES_PER_LINE


def part_size(lines: int) -> int:
    """The lines that a part should have, so that each thread and worker can hold one."""
    size = min(MOST_LINES, lines_in_memory() // (threads.thread_count() + 1))
    if workers := spreading.worker_threads():
        size = min(size, lines // (PARTS_PER_WORKER * workers))
    return max(size, 1)


def side_by_side(parts: Iterable[Part]) -> int:
    """How many of these parts fit in memory together."""
    return max(1, lines_in_memory() // max((part.lines for part in parts), default=1))


def cut(database: Database, query: str, count: int, folder: Path) -> dict[int, Part]:
    """Save a query's rows by their column `part`, a number below `count`."""
    # The writer keeps a row group of each part in memory.
    row_group = min(ROW_GROUP, max(LEAST_ROW_GROUP, lines_in_memory() // (2 * count)))
    written = database.frame(
        f"COPY ({query}) TO {literal(folder)} "
        f"(FORMAT parquet, PARTITION_BY part, ROW_GROUP_SIZE {row_group}, RETURN_STATS, "
        "DICTIONARY_SIZE_LIMIT 0)"  # dictionaries cost more time than they save
    )
    parts: dict[int, Part] = {}
    for name, lines in written["filename", "count"].rows():
        number = int(Path(name).parent.name.removeprefix("part="))
        paths, before = parts.get(number, ([], 0))
        parts[number] = Part([*paths, Path(name)], before + lines)
    return dict(sorted(parts.items()))
