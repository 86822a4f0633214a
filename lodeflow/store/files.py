"""Writing files and folders so that they are whole or absent."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from xxhash import xxh3_128


def checksum(path: Path) -> str:
    """XXH128, as `xxh128sum` prints it. It guards against accidents, at the speed of reading."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()


def is_database(path: Path) -> bool:
    """Whether a file begins as DuckDB's do."""
    try:
        with path.open("rb") as file:
            return file.read(12).endswith(b"DUCK")
    except FileNotFoundError:
        return False


def fingerprint(*facts: object) -> str:
    """A checksum of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


@contextmanager
def draft(scratch: Path) -> Iterator[Path]:
    """An empty folder, which is deleted afterwards unless it was moved into place."""
    folder = scratch / uuid4().hex
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def move_into_place(finished: Path, destination: Path) -> None:
    """Rename a file or folder once its bytes are on the disk, so that a power cut tears nothing."""
    if not finished.is_symlink():
        for path in [*finished.rglob("*"), finished]:
            _sync(path)
    destination.parent.mkdir(parents=True, exist_ok=True)
    finished.replace(destination)
    _sync(destination.parent)


def write_whole(content: str | bytes, destination: Path, scratch: Path) -> None:
    with draft(scratch) as folder:
        (folder / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        move_into_place(folder / "file", destination)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
