"""Reading and writing the store's JSON documents.

The state and the manifests cannot be computed again, so each has a gzipped spare beside it. Its CRC
tells a sound spare from a damaged one, and so which of the two to trust.
"""

import gzip
import json
import zlib
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lodeflow.errors import LodeflowError
from lodeflow.store.layout import SPARE_SUFFIX
from lodeflow.store.records import FORMAT, Record

R = TypeVar("R", bound=Record)


class DamagedError(LodeflowError):
    """A document of the store that cannot be read."""


def spare_of(path: Path) -> Path:
    return path.with_suffix(SPARE_SUFFIX)


def encode(record: Record) -> bytes:
    return record.model_dump_json(indent=1).encode()


def as_spare(content: bytes) -> bytes:
    return gzip.compress(content, compresslevel=1, mtime=0)


def read_spare(path: Path) -> bytes | None:
    """What the document at `path` should hold, if its spare is sound."""
    try:
        return gzip.decompress(spare_of(path).read_bytes()) or None
    except (OSError, EOFError, zlib.error):
        return None


def read(kind: type[R], path: Path) -> R:
    """The document or, when that is damaged, its spare."""
    with suppress(FileNotFoundError, NotADirectoryError, TypeError, ValueError):
        return parse(kind, path.read_bytes(), path)
    if spare := read_spare(path):
        return parse(kind, spare, path)
    raise DamagedError(f"{path} is missing or damaged. `lodeflow verify` says what can be done.")


def parse(kind: type[R], content: bytes, path: Path) -> R:
    values = json.loads(content)
    if (stored := dict(values).get("format", FORMAT)) > FORMAT:
        raise LodeflowError(
            f"{path} has format {stored}, and this Lodeflow knows only up to {FORMAT}. "
            "Upgrade Lodeflow."
        )
    return kind.model_validate(values)
