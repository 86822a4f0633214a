"""Reading one picture file, or an IDX file of many, as upright grey or RGB pixels."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from math import prod
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from lodeflow.errors import InputError
from lodeflow.ingest.text import File
from lodeflow.nn.pixels import Pixels

# Pillow knows others, but hands some of them to outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
SUFFIXES = ".jpg .jpeg .jfif .png .webp .gif .bmp .tif .tiff .pgm .ppm .avif .heic .heif .svg"
IDX_BYTES = b"\x00\x00\x08"  # then the number of dimensions
LARGEST_IDX_SIDE = 4096


class UnusableError(Exception):
    """Why one picture goes to `rejects`."""


def is_named_as_picture(file: File) -> bool:
    return file.suffix in SUFFIXES.split()


def read_picture(file: File, size: int) -> Pixels:
    """Transparency is laid on white. Of several frames, the first counts."""
    try:
        with Image.open(file.path, formats=FORMATS) as image:
            image.draft(None, (size, size))  # a JPEG decodes several times as fast at a fraction
            image.load()
            upright: Image.Image = image
            with suppress(ValueError, TypeError, SyntaxError, struct.error):  # garbled EXIF
                upright = ImageOps.exif_transpose(image)
            return _shrunk(_opaque(upright), size)
    except UnidentifiedImageError:
        if not file.path.stat().st_size:
            raise UnusableError("the file is empty") from None
        raise UnusableError("it is no JPEG, PNG, WebP, GIF, BMP, TIFF or AVIF picture") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        raise UnusableError(f"it has more than the limit of {limit:,} pixels") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        raise UnusableError(f"it is damaged: {error}") from None


def idx_dimensions(file: File) -> int:
    """1 for labels, 3 or 4 for images, and 0 for a file of another format."""
    if is_named_as_picture(file):
        return 0
    start = file.start(4)
    return start[3] if len(start) == 4 and start[:3] == IDX_BYTES and start[3] in (1, 3, 4) else 0


def read_idx_labels(file: File) -> list[int]:
    with file.open() as stream:
        (count,) = _idx_shape(file, stream)
        return list(_exactly(file, stream, count))


def read_idx_images(file: File, size: int) -> Iterator[Pixels]:
    with file.open() as stream:
        count, height, width, channels = (*_idx_shape(file, stream), 1)[:4]
        if channels not in (1, 3) or not all(0 < s <= LARGEST_IDX_SIDE for s in (height, width)):
            raise file.error(
                f"its images are {height}x{width}x{channels}, and must be grey or RGB, with sides "
                f"of up to {LARGEST_IDX_SIDE:,}."
            )
        for _ in range(count):
            values = _exactly(file, stream, prod(shape := (height, width, channels)))
            pixels = np.frombuffer(values, np.uint8).reshape(shape)
            if max(height, width) > size:
                pixels = _shrunk(
                    Image.fromarray(pixels.squeeze(2) if channels == 1 else pixels), size
                )
            yield pixels


def _idx_shape(file: File, stream: IO[bytes]) -> tuple[int, ...]:
    dimensions = stream.read(4)[3]
    return struct.unpack(f">{dimensions}I", _exactly(file, stream, 4 * dimensions))


def _exactly(file: File, stream: IO[bytes], count: int) -> bytes:
    if len(values := stream.read(count)) < count:
        raise InputError(f"{file.name}: it is cut short, and holds less than its header says.")
    return values


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting would clip these, not scale them
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = next((top for top in (1, 255, 65_535) if values.max() <= top), values.max())
        white = 65_535 if image.mode.startswith("I;16") else white
        return Image.fromarray((values.clip(0) * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _shrunk(image: Image.Image, size: int) -> Pixels:
    """A colour file without any colour is grey."""
    image.thumbnail((size, size))
    pixels = np.atleast_3d(np.asarray(image))
    return pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels
