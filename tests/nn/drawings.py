"""Tiny images whose classes anyone can tell apart."""

import io
import os
import struct
import time

import numpy as np
from PIL import Image

KINDS = np.array(["bar", "post", "spot"])


def drawings(count, side=12, seed=0):
    """A lying bar, a standing post or a square spot, somewhere on noise."""
    random = np.random.default_rng(seed)
    images = random.integers(0, 60, (count, side, side), np.uint8)
    kinds = np.arange(count) % 3
    for image, kind in zip(images, kinds, strict=True):
        height, width = np.array([(2, 9), (9, 2), (4, 4)][kind]) * side // 12
        top, left = random.integers(side - height), random.integers(side - width)
        image[top : top + height, left : left + width] = 230
    return images, KINDS[kinds]


def encoded(image, format="png", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def idx(array):
    header = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def put(folder, contents):
    """Write files that are old enough to count as finished."""
    for name, content in contents.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        os.utime(path, (time.time() - 60,) * 2)
