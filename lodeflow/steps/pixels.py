"""The pixels of an `images` source, as arrays of one shape."""

from collections.abc import Iterator
from math import prod
from tempfile import TemporaryFile

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from lodeflow import progress, resources, threads
from lodeflow.config.nets import ImageSettings
from lodeflow.nn.pixels import Pixels, fitted
from lodeflow.nn.rows import Rows
from lodeflow.sharing import share
from lodeflow.store.version import Version

SHARE_OF_BUDGET = 0.25  # a larger array lies on disk


def usual_shape(images: pl.DataFrame) -> tuple[int, int, int]:
    """The median height and width, in colour if any image has it."""
    height, width, channels = images.select(
        pl.col("height", "width").quantile(0.5, "higher"), pl.max("channels")
    ).row(0)
    return int(height), int(width), channels


def weights_of(step: ImageSettings, source: Version) -> str | None:
    """The step's `pretrained`. A file is the project's or, in a one-off command, as given."""
    for name in step.files():
        if (path := source.root.parent / name).is_file():
            return str(path)
    return step.pretrained


def read_pixels(source: Version, checksums: pl.Series, shape: tuple[int, ...]) -> Rows:
    """The images with these checksums, in that order, each fitted to `shape`."""
    distinct = checksums.unique(maintain_order=True)
    place_of = {checksum: place for place, checksum in enumerate(distinct)}
    array = _blank((len(distinct), *shape))
    for found, images in in_groups(source, set(place_of), shape):
        array[[place_of[checksum] for checksum in found]] = images
    return Rows(array, np.array([place_of[checksum] for checksum in checksums], np.intp))


def in_groups(
    source: Version, wanted: set[str], shape: tuple[int, ...]
) -> Iterator[tuple[list[str], Pixels]]:
    """Each wanted image once, a few megabytes at a time, beside its checksum."""
    wanted, total = set(wanted), len(wanted)
    most = max(1, 32_000_000 // prod(shape))
    for path in source.manifest.tables["pixels"].files:
        with pq.ParquetFile(source.root / path) as part:
            for group in range(part.num_row_groups):
                checksums = part.read_row_group(group, ["checksum"])[0].to_pylist()
                places = {c: place for place, c in enumerate(checksums) if c in wanted}
                if not places:
                    continue
                stored = part.read_row_group(group, ["height", "width", "channels", "pixels"])
                rows = stored.take(list(places.values())).to_pydict().values()
                images = [
                    np.frombuffer(content, np.uint8).reshape(own)
                    for *own, content in zip(*rows, strict=True)
                ]
                for first in range(0, len(images), most):
                    progress.report("reading images", total - len(wanted), total)
                    found = list(places)[first : first + most]
                    yield found, _all_fitted(images[first : first + most], shape)
                    wanted.difference_update(found)


def _all_fitted(images: list[Pixels], shape: tuple[int, ...]) -> Pixels:
    def fit(bounds: tuple[int, int]) -> list[Pixels]:
        return [fitted(image, shape) for image in images[slice(*bounds)]]

    return np.stack([i for some in share(fit, threads.split(len(images))) for i in some])


def _blank(shape: tuple[int, ...]) -> Pixels:
    if prod(shape) <= SHARE_OF_BUDGET * resources.memory_budget():
        return np.empty(shape, np.uint8)
    # The file has no name, so it goes with the map, even after a kill.
    with TemporaryFile(dir=resources.scratch_root()) as file:
        return np.memmap(file, np.uint8, "w+", shape=shape)
