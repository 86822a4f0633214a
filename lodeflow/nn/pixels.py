"""Images as arrays of shape (height, width, channels)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lodeflow.errors import InputError

Pixels = NDArray[np.uint8]
VALUES_CHECKED_AT_ONCE = 16_000_000


def fitted(pixels: Pixels, shape: tuple[int, ...]) -> Pixels:
    """Scaled to fit `shape` whole, on a background of the colour of its edge."""
    if pixels.shape == shape:
        return pixels
    height, width, channels = shape
    factor = min(height / pixels.shape[0], width / pixels.shape[1])
    tall, wide = (max(1, round(side * factor)) for side in pixels.shape[:2])
    image = as_image(pixels).resize((wide, tall), Image.Resampling.BICUBIC)
    scaled = np.asarray(image.convert("RGB" if channels == 3 else "L")).reshape(tall, wide, -1)
    if scaled.shape == shape:
        return scaled
    edge = np.concatenate([scaled[0], scaled[-1], scaled[:, 0], scaled[:, -1]])
    canvas = np.full(shape, np.median(edge, axis=0), np.uint8)
    top, left = (height - tall) // 2, (width - wide) // 2
    canvas[top : top + tall, left : left + wide] = scaled
    return canvas


def as_image(pixels: Pixels) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def checked_images(images: Any) -> NDArray[Any]:
    """A caller's images as (n, height, width, channels). A memory map stays one."""
    wanted = "Images are one array of numbers, of shape (n, height, width[, channels])"
    try:
        array = np.asarray(images)
    except ValueError:
        raise InputError(f"{wanted}, so resize them alike, or use an images source.") from None
    if array.ndim not in (3, 4) or not array.size or array.dtype.kind not in "biuf":
        raise InputError(f"{wanted}, not {array.dtype} of shape {array.shape}.")
    array = array[..., None] if array.ndim == 3 else array
    if array.shape[3] > 4 and array.shape[1] in (1, 3, 4):
        raise InputError(f"{wanted}. These have the channels first: use transpose(0, 2, 3, 1).")
    if array.dtype.kind == "f":
        pieces = np.array_split(array, array.size // VALUES_CHECKED_AT_ONCE + 1)
        if not all(np.isfinite(piece).all() for piece in pieces):
            raise InputError("The images contain NaN or infinity.")
    return array
