"""The `embeddings` step: each image as a row of numbers, for `segments`, `svm` and `mlp` steps."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lodeflow import importing, resources
from lodeflow.config.nets import RESNET, EmbeddingsStep
from lodeflow.nn import embedding
from lodeflow.nn.pixels import Pixels
from lodeflow.nn.rows import Rows
from lodeflow.steps.job import Job
from lodeflow.steps.pixels import in_groups, weights_of
from lodeflow.store import files
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted


def run(job: Job[EmbeddingsStep]) -> Result:
    step, images = job.step, job.input.frame().select("entity", "label", "split", "checksum")
    # The size never depends on the images, so that a model can score the embeddings of others.
    is_hog = step.method == "hog"
    side = step.image_size or (embedding.HOG_SIDE if is_hog else embedding.RESNET_SIDE)
    shape = (side, side, 3)
    describe = embedding.hog_features if is_hog else _resnet(job, side)
    width = describe(np.zeros((1, *shape), np.uint8)).shape[1]
    resources.require_memory(3 * 4 * width * len(images), f"Describing {len(images):,} images")

    checksums, values = [], []
    for found, pixels in in_groups(job.input, set(images["checksum"]), shape):
        checksums += found
        values.append(describe(pixels))
    maker = _maker(job)
    features = [f"{maker}_{side}px_{number}" for number in range(1, width + 1)]
    described = pl.from_numpy(np.concatenate(values), features, orient="row").with_columns(
        checksum=pl.Series(checksums)
    )
    table = images.join(described, on="checksum", maintain_order="left")
    method = "HOG" if is_hog else "a pretrained ResNet-18"
    headline = f"{counted(len(table), 'image')}, as {width:,} numbers each by {method}"
    return Result({"embeddings": table}, Summary(headline=headline), {"features": features})


def _maker(job: Job[EmbeddingsStep]) -> str:
    """It names the columns, so that a model cannot read another kind of embedding by mistake."""
    if (weights := weights_of(job.step, job.input)) in (None, RESNET):
        return job.step.method
    if (file := Path(str(weights))).is_file():
        return f"{job.step.method}_{files.checksum(file)[:8]}"
    return re.sub(r"\W+", "_", str(weights))


def _resnet(job: Job[EmbeddingsStep], side: int) -> Callable[[Pixels], NDArray[np.float32]]:
    with importing.alone:
        from lodeflow.nn import devices, pretrained

    weights = weights_of(job.step, job.input) or RESNET
    network = pretrained.resnet(weights, side, brightest=255, classes=0)
    network.on(devices.choose_device(job.step.device))
    return lambda pixels: network.embed(Rows.of(pixels))
