"""Images as rows of numbers, for an SVM or for clustering."""

from os import PathLike, fspath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lodeflow import importing, progress
from lodeflow.config.nets import RESNET, EmbeddingSettings
from lodeflow.errors import ConfigError, InputError
from lodeflow.nn.extra import require
from lodeflow.nn.rows import Rows

HOG_SIDE, RESNET_SIDE = 48, 224
HOG_CELLS, HOG_ORIENTATIONS = 6, 9  # cells along a side


def hog_features(images: Any) -> NDArray[np.float32]:
    """Histograms of oriented gradients: 900 numbers for each image of (n, height, width[, c]).

    Each image is cut into 6x6 cells. A cell counts its edges in 9 directions, and is normalised
    within each block of 2x2 cells that it belongs to.
    """
    require("skimage", "HOG")
    with importing.alone:
        from skimage.feature import hog

        from lodeflow.nn.pixels import checked_images

    images = checked_images(images)
    if min(images.shape[1:3]) < HOG_CELLS:
        raise InputError(f"HOG needs images of at least {HOG_CELLS}x{HOG_CELLS} pixels.")
    cell = [side // HOG_CELLS for side in images.shape[1:3]]
    top, left = (side % HOG_CELLS // 2 for side in images.shape[1:3])
    middles = images[:, top : top + cell[0] * HOG_CELLS, left : left + cell[1] * HOG_CELLS]
    features = np.empty((len(images), (HOG_CELLS - 1) ** 2 * 4 * HOG_ORIENTATIONS), np.float32)
    for place in progress.track("describing images", range(len(images))):
        image = middles[place].astype(np.float32)
        features[place] = hog(image, HOG_ORIENTATIONS, cell, (2, 2), channel_axis=-1)
    return features


def image_embeddings(
    images: Any,
    pretrained: str | PathLike[str] = RESNET,
    image_size: int = RESNET_SIDE,
    device: str = "auto",
) -> NDArray[np.float32]:
    """The 512 numbers that a pretrained ResNet-18 finds in each image of (n, height, width[, c]).

    Values run from 0 to 255, or from 0 to 1 as floats.
    """
    require("torch", "An embedding")
    with importing.alone:
        from lodeflow.nn import devices
        from lodeflow.nn.pixels import checked_images
        from lodeflow.nn.pretrained import brightest, resnet

    weights = fspath(pretrained)
    EmbeddingSettings.checked(pretrained=weights, image_size=image_size, device=device)
    rows = Rows.of(checked_images(images))
    refuse_other_channels(rows.shape[2])
    network = resnet(weights, image_size, brightest(rows), classes=0)
    return network.on(devices.choose_device(device)).embed(rows)


def refuse_other_channels(channels: int) -> None:
    if channels not in (1, 3):
        raise ConfigError(f"A pretrained net reads grey or RGB images, not {channels} channels.")
