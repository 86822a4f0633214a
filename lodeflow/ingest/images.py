"""Loading an `images` source, which mirrors its files. Only new pictures are decoded."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from more_itertools import chunked, constrained_batches
from xxhash import xxh3_128_hexdigest

from lodeflow import progress
from lodeflow.config.sources import ImageSource
from lodeflow.errors import InputError
from lodeflow.ingest import accounts, inbox, labels, pictures
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.text import File
from lodeflow.nn.pixels import Pixels
from lodeflow.sharing import share
from lodeflow.store import files
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.store.shared import PARTS
from lodeflow.wording import counted, listed

PIXELS = pa.schema(
    {
        "file_checksum": pa.string(),
        "line": pa.int64(),  # the image's number in its file
        "checksum": pa.string(),  # of the pixels
        "height": pa.int32(),
        "width": pa.int32(),
        "channels": pa.int32(),
        "pixels": pa.binary(),
    }
)
INDEX = PIXELS.names[:-1]
NAMES = dict.fromkeys(("file", "file_checksum", "entity", "label", "split"), pl.String)
FILES_AT_ONCE, ROW_GROUP_BYTES = 64, 8_000_000


def load_images(
    delivery: Delivery, source: ImageSource, offered: dict[File, str], folder: Path
) -> Result:
    dimensions = {file: pictures.idx_dimensions(file) for file in offered}
    wanted = {file: offered[file] for file in offered if dimensions[file] != 1}
    parts = _held_parts(delivery, set(wanted.values()))
    held = {checksum for index in parts.values() for checksum in index["file_checksum"]}
    unread = {checksum: file for file, checksum in wanted.items() if checksum not in held}
    failures: dict[str, str] = {}
    if _write(_decode(unread, dimensions, source.size, failures), draft := folder / "part.parquet"):
        files.move_into_place(
            draft, part := delivery.home / PARTS / f"{files.checksum(draft)}.parquet"
        )
        parts[part] = _index(part)

    unusable = {file: failures[wanted[file]] for file in wanted if wanted[file] in failures}
    rejected = {file: why for file, why in unusable.items() if pictures.is_named_as_picture(file)}
    usable = {file: wanted[file] for file in wanted if file not in unusable}
    index = pl.concat(parts.values()).unique(["file_checksum", "line"]) if parts else None
    table = None if index is None else _images(delivery, source, usable, dimensions, index)
    _refuse_too_many(source, 0 if table is None else len(table), rejected)
    if table is None or table.is_empty():
        raise InputError(f'There are no pictures at "{source.path}".')

    counts = Counter(table["file"])
    loads = accounts.loads_table(
        [
            accounts.Account(
                file.name, counts[file.name], 0, int(file in rejected), 0, checksum, []
            )
            for file, checksum in wanted.items()
            if file in usable or file in rejected
        ]
    )
    rejects = pl.DataFrame(
        [(1, why, None, file.name) for file, why in rejected.items()],
        {**accounts.NO_REJECTS.schema, "file": pl.String},
        orient="row",
    )
    notes = accounts.notes_on(loads) + _notes(table, [f for f in unusable if f not in rejected])
    if waiting := len(delivery.present) - len(offered):
        notes.append(f"Files that are still being written, and wait for the next run: {waiting:,}.")
    classes = table["label"].drop_nulls().n_unique()
    headline = f"{counted(len(table), 'image')} in {counted(classes, 'class', 'classes')}"
    return Result(
        {
            source.main_table: table.drop("file"),
            "pixels": list(parts),
            "loads": loads,
            "rejects": rejects,
        },
        Summary(headline=headline if classes else counted(len(table), "image"), notes=notes),
        # One checksum stands for all files, since there may be millions.
        {"deliveries": [(source.path, delivery.checksum_of_all)]},
    )


def _held_parts(delivery: Delivery, wanted: set[str]) -> dict[Path, pl.DataFrame]:
    """The stored parts that still hold a wanted file, each with its index."""
    previous = delivery.previous
    if previous is None or delivery.settings_changed:
        return {}
    paths = (previous.root / file for file in previous.manifest.tables["pixels"].files)
    indexes = {path: _index(path) for path in paths}
    return {p: index for p, index in indexes.items() if wanted & set(index["file_checksum"])}


def _index(part: Path) -> pl.DataFrame:
    with pq.ParquetFile(part) as file:
        return pl.DataFrame(file.read(INDEX))


def _decode(
    unread: dict[str, File], dimensions: dict[File, int], size: int, failures: dict[str, str]
) -> Iterator[dict[str, Any]]:
    """The rows of a new part. The reasons for those that fail are added to `failures`."""

    def attempt(checksum: str) -> dict[str, Any] | None:
        try:
            return _row(checksum, 1, pictures.read_picture(unread[checksum], size))
        except pictures.UnusableError as error:
            failures[checksum] = str(error)
            return None

    singles = [checksum for checksum, file in unread.items() if not dimensions[file]]
    for some in progress.track("reading pictures", list(chunked(singles, FILES_AT_ONCE))):
        yield from filter(None, share(attempt, some))
    for checksum, file in unread.items():
        images = pictures.read_idx_images(file, size) if dimensions[file] else ()
        yield from (_row(checksum, line, pixels) for line, pixels in enumerate(images, 1))


def _row(file_checksum: str, line: int, pixels: Pixels) -> dict[str, Any]:
    content = pixels.tobytes()
    checksum = xxh3_128_hexdigest(content, seed=pixels.shape[0] * 4 + pixels.shape[2])
    values = (file_checksum, line, checksum, *pixels.shape, content)
    return dict(zip(PIXELS.names, values, strict=True))


def _write(rows: Iterator[dict[str, Any]], path: Path) -> bool:
    """Whether there were any."""
    groups = constrained_batches(
        rows, ROW_GROUP_BYTES, get_len=lambda row: len(row["pixels"]) + 500, strict=False
    )
    written = 0
    with pq.ParquetWriter(
        path, PIXELS, compression="zstd", use_dictionary=False, write_statistics=False
    ) as writer:
        for group in groups:
            writer.write_table(pa.Table.from_pylist(list(group), PIXELS))
            written += len(group)
    return written > 0


def _images(
    delivery: Delivery,
    source: ImageSource,
    usable: dict[File, str],
    dimensions: dict[File, int],
    index: pl.DataFrame,
) -> pl.DataFrame:
    root = inbox.root_of(delivery.project, str(source.path))
    singles = [file for file in usable if not dimensions[file]]
    placed = zip(singles, labels.placements(singles, root), strict=True)
    rows = [(file.name, usable[file], *placement) for file, placement in placed]
    named = [pl.DataFrame(rows, NAMES, orient="row").join(index, on="file_checksum")]
    label_files = {file.name.lower(): file for file in dimensions if dimensions[file] == 1}
    for file in (file for file in usable if dimensions[file]):
        own = index.filter(file_checksum=usable[file]).sort("line")
        number = pl.col("line").cast(pl.String).str.zfill(len(str(len(own))))
        named.append(
            own.with_columns(
                _idx_labels(file, label_files, source.classes, len(own)).alias("label"),
                file=pl.lit(file.name),
                entity=pl.lit(f"{file.name.removeprefix(f'{root}/')}#") + number,
                split=pl.lit(labels.side_named(file.path.name), pl.String),
            )
        )
    columns = ("entity", "label", "split", "checksum", "height", "width", "channels", "file")
    return pl.concat(each.select(columns) for each in named).sort("entity")


def _idx_labels(
    file: File, label_files: dict[str, File], classes: tuple[str, ...], images: int
) -> pl.Series:
    """Those of the file that is named alike, packed or not, with `labels` for `images`."""
    path = PurePosixPath(file.name.lower().removesuffix(".gz"))
    name = re.sub("idx[34]", "idx1", path.name.replace("images", "labels"))
    partner = str(path.with_name(name))
    if not (found := label_files.get(partner) or label_files.get(f"{partner}.gz")):
        return pl.Series([None] * images, dtype=pl.String)
    numbers = pictures.read_idx_labels(found)
    if len(numbers) != images:
        raise found.error(f"it has {len(numbers):,} labels for {counted(images, 'image')}.")
    if classes and (largest := max(numbers, default=0)) >= len(classes):
        raise found.error(f"it has the label {largest}, and `classes` names {len(classes)}.")
    return pl.Series([classes[n] if classes else str(n) for n in numbers], dtype=pl.String)


def _refuse_too_many(source: ImageSource, images: int, rejected: dict[File, str]) -> None:
    if len(rejected) > source.max_rejected * (images + len(rejected)):
        first = [f"\n{file.name}: {why}" for file, why in rejected.items()][: accounts.EXAMPLES]
        raise InputError(
            f"{len(rejected):,} of {images + len(rejected):,} pictures cannot be used, which is "
            f"more than `max_rejected` ({source.max_rejected:g}) allows. The first:{''.join(first)}"
        )


def _notes(table: pl.DataFrame, skipped: list[File]) -> list[str]:
    notes = []
    if skipped:
        names = listed([file.name for file in skipped[: accounts.EXAMPLES]])
        notes.append(f"Skipped {counted(len(skipped), 'file')} of other kinds, such as {names}.")
    if 0 < (unlabelled := table["label"].null_count()) < len(table):
        notes.append(f"Images without a class: {unlabelled:,}.")
    copies = table.group_by("checksum").agg(pl.col("label", "split").drop_nulls().n_unique())
    if torn := int((copies["label"] > 1).sum()):
        notes.append(f"Pictures that are in several classes at once: {torn:,}.")
    if shared := int((copies["split"] > 1).sum()):
        notes.append(f"Pictures on several sides of the split: {shared:,}.")
    return notes
