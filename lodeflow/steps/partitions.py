"""Lines that are too many for memory, cut into parts that fit."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from more_itertools import chunked

from lodeflow import resources, spreading, threads
from lodeflow.store.database import ROW_GROUP, Database

BYTES_PER_LINE = 300  # as a frame, as codes, and in the kernels' indexes
# Larger ones leave the processor's caches, and their columns are fresh pages each time.
MOST_LINES = 500_000
PARTS_PER_WORKER = 4
LINES_PER_SCRAP = 8_000


class RawPartition(NamedTuple):
    """Lines not yet encoded: some of the record batches, here called scraps, of an Arrow file."""

    path: Path
    scraps: list[int]
    lines: int

    def read(self) -> pl.DataFrame:
        with pa.OSFile(str(self.path)) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
            scraps = pa.Table.from_batches(map(reader.get_batch, self.scraps))
        return pl.DataFrame(scraps.combine_chunks())


def lines_in_memory() -> int:
    return resources.whole_budget() // BYTES_PER_LINE


def part_size(lines: int, most: int = MOST_LINES) -> int:
    """The lines that a part should have, so that each thread and worker can hold one."""
    size = min(most, lines_in_memory() // (threads.thread_count() + 1))
    if workers := spreading.worker_threads():
        size = min(size, lines // (PARTS_PER_WORKER * workers))
    return max(size, 1)


def side_by_side(parts: Iterable[RawPartition]) -> int:
    """How many of these parts fit in memory together."""
    return max(1, lines_in_memory() // max((part.lines for part in parts), default=1))


def cut(database: Database, query: str, count: int, path: Path) -> dict[int, RawPartition]:
    """Save a query's rows by their column `part`, a number below `count`.

    They are dealt out a batch at a time, where DuckDB's PARTITION_BY would first gather and
    spill them all.
    """
    held = min(count * LINES_PER_SCRAP, lines_in_memory() // 4)
    scraps: defaultdict[int, list[int]] = defaultdict(list)
    lines: Counter[int] = Counter()
    with database.batches(query) as (schema, batches):
        schema = schema.remove(schema.get_field_index("part"))
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with pa.ipc.new_file(str(path), schema, options=options) as writer:

            def write(some: list[pa.RecordBatch]) -> None:
                for number, hand in _dealt(some).items():
                    scraps[number].append(writer.stats.num_record_batches)
                    writer.write_batch(pa.concat_batches(hand))
                    lines[number] += sum(map(len, hand))

            threads.each_aside(write, chunked(batches, max(1, held // ROW_GROUP)))
    return {number: RawPartition(path, scraps[number], lines[number]) for number in sorted(scraps)}


def _dealt(batches: list[pa.RecordBatch]) -> dict[int, list[pa.RecordBatch]]:
    """The rows of each part. Batch by batch, they stay in the processor's cache."""
    hands = defaultdict(list)
    for batch in batches:
        numbers = np.from_dlpack(batch["part"]).astype(np.intp)
        sizes = np.bincount(numbers)
        # NumPy sorts small integers by radix.
        order = numbers.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
        rows = batch.drop_columns("part").take(pl.Series(order).to_arrow())
        for number, (first, stop) in enumerate(pairwise([0, *sizes.cumsum().tolist()])):
            if first < stop:
                hands[number].append(rows.slice(first, stop - first))
    return hands
