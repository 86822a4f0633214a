"""Opening a file, packed or not, as bytes or as text."""

import bz2
import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from lodeflow.errors import InputError
from lodeflow.ingest import limits

BLOCK_BYTES = BLOCK_CHARACTERS = 1 << 20
HEAD_BYTES = 1 << 16
PACKED_SUFFIXES = (".gz", ".bz2")
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")

Stamp = list[int]

csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


@dataclass(frozen=True)
class File:
    """A file's bytes, and the name by which the user knows it."""

    path: Path
    name: str

    @property
    def suffix(self) -> str:
        """The suffix under any packing, in lower case."""
        name = PurePosixPath(self.name.lower())
        return PurePosixPath(name.stem).suffix if name.suffix in PACKED_SUFFIXES else name.suffix

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {cause}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Whatever goes wrong in reading them becomes an `InputError`."""
        try:
            with self.path.open("rb") as file:
                start = file.peek(4)
                if start.startswith(b"\x1f\x8b"):
                    yield gzip.GzipFile(fileobj=file)  # type: ignore[misc]
                elif start.startswith(b"BZh") and start[3:4].isdigit():
                    yield bz2.BZ2File(file)
                else:
                    yield file
        except (OSError, EOFError, zlib.error) as error:
            raise self.error(f"it cannot be read to its end ({error}).") from None
        except UnicodeError:
            raise self.error(
                "it is not all in one text encoding. Save it as UTF-8, or set `encoding`."
            ) from None

    def start(self, size: int = HEAD_BYTES) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def stamp(self) -> Stamp:
        """What changes whenever the file does."""
        status = self.path.stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]

    def encoding(self, stated: str | None) -> str:
        """The text encoding, judged where the file first departs from ASCII."""
        return stated or self._detect_encoding(*self.stamp())

    @lru_cache(maxsize=4096)  # noqa: B019  # a file is checked before it is loaded
    def _detect_encoding(self, *_stamp: int) -> str:
        with self.open() as stream:
            sample = block = stream.read(BLOCK_BYTES)
            while block and block.isascii():
                if len(block) == BLOCK_BYTES and b"\n" not in block and b"\r" not in block:
                    raise self._too_long()
                block = stream.read(BLOCK_BYTES)
            sample = block + stream.read(4) if block else sample[:HEAD_BYTES]
        found = chardet.detect(sample, max_bytes=2 * BLOCK_BYTES, include_encodings=ENCODINGS)
        if not found["encoding"]:
            raise self.error("it is not text, Parquet or an Excel workbook.")
        return found["encoding"].lower()

    @contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        """The text, with every kind of line ending turned into a line feed."""
        with self.open() as stream:
            yield io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding)

    def next_line(self, text: IO[str]) -> str:
        line = text.readline(limits.LINE_BYTES)
        if len(line) == limits.LINE_BYTES:
            raise self._too_long()
        return line

    def next_block(self, text: IO[str]) -> str:
        """Many whole lines, each with its line feed."""
        block = text.read(BLOCK_CHARACTERS) + self.next_line(text)
        return block + "\n" if block and not block.endswith("\n") else block

    def lines(self, encoding: str) -> Iterator[str]:
        with self.text(encoding) as text:
            while line := self.next_line(text):
                yield line

    def _too_long(self) -> InputError:
        return self.error(f"a line is longer than the limit of {limits.LINE_BYTES:,} characters.")
