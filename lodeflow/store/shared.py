"""The files that a source's versions share: its typed `parts`, and the `originals` of its files.

Each is named by a hash, and a version needs those whose hash its manifest mentions. The ledger
holds their checksums, so that a day's load reads only that day's files.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lodeflow.store import documents, files

ORIGINALS, PARTS = "originals", "parts"
LEDGER = "shared.json"
HASH = re.compile(r"[0-9a-f]{32,}")


def hashes_in(text: str) -> set[str]:
    return set(HASH.findall(text))


def is_original(path: Path) -> bool:
    """Whether it is the copy of a user's file, which is named by its checksum."""
    return path.parent.name == ORIGINALS


def entries(home: Path) -> Iterator[Path]:
    """Each shared file, or folder of files."""
    for folder in (ORIGINALS, PARTS):
        yield from (home / folder).glob("*")


def read_ledger(home: Path) -> dict[str, str]:
    """The checksum of each shared file, by its path within `home`."""
    with suppress(OSError, TypeError, ValueError):
        return dict(json.loads(documents.read_spare(home / LEDGER) or (home / LEDGER).read_bytes()))
    return {}


def write_ledger(home: Path, ledger: dict[str, str], scratch: Path) -> None:
    content = json.dumps(ledger, indent=1, sort_keys=True).encode()
    files.write_whole(content, home / LEDGER, scratch)
    files.write_whole(documents.as_spare(content), documents.spare_of(home / LEDGER), scratch)


def enter_new_files(home: Path, scratch: Path) -> None:
    ledger = read_ledger(home)
    known = {tuple(name.split("/")[:2]) for name in ledger}
    new = {
        path.relative_to(home).as_posix(): (
            path.name if is_original(entry) else files.checksum(path)
        )
        for entry in entries(home)
        if entry.parts[-2:] not in known
        for path in (entry, *entry.rglob("*"))
        if path.is_file()
    }
    if new or (ledger and documents.read_spare(home / LEDGER) is None):
        write_ledger(home, ledger | new, scratch)
