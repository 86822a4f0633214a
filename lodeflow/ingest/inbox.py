"""Finding a source's files, and telling which of them are finished and what they hold."""

import json
import os
import time
from contextlib import suppress
from fnmatch import fnmatch
from glob import glob, has_magic
from pathlib import Path

import psutil

from lodeflow.config.location import DATA, FILE_NAME
from lodeflow.errors import nearest
from lodeflow.ingest.text import File, Stamp
from lodeflow.store import files, layout

QUIET_SECONDS = 1.0
HIDDEN_PREFIXES = (".", "~$", "Thumbs.db", "desktop.ini")
UNFINISHED_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload")


def find_files(project: Path, pattern: str) -> list[File]:
    """The files that a file name, folder or glob stands for, in order of name."""
    path = project / Path(pattern).expanduser()
    if path.is_file():
        return [_named(project, path)]
    root, pattern = (path, "**/*") if path.is_dir() else (project, str(Path(pattern).expanduser()))
    found = (root / name for name in glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    return [
        _named(project, path)
        for path in sorted(found)
        if path.is_file()
        and not path.name.startswith(HIDDEN_PREFIXES)
        and not path.name.lower().endswith(UNFINISHED_SUFFIXES)
        and not _is_lodeflows_own(project, path)
    ]


def would_find(project: Path, pattern: str, name: str) -> bool:
    """Whether `pattern` covers a file of this name, present or not."""
    wanted = _named(project, project / Path(pattern).expanduser()).name
    return (
        name == wanted
        or name.startswith(f"{wanted}/")
        or wanted == "."
        or (fnmatch(name, wanted) or fnmatch(name, wanted.replace("**/", "")))
    )


def root_of(project: Path, pattern: str) -> str:
    """The name of the folder under which all that `pattern` finds lies."""
    path = project / Path(pattern).expanduser()
    while not path.is_dir():
        path = path.parent
    return _named(project, path).name


def no_file_message(project: Path, pattern: str) -> str:
    """Say that nothing matches, and offer the nearest path at which something is."""
    mended = project
    for part in Path(pattern).expanduser().parts:
        if mended.is_dir() and not has_magic(part) and not (mended / part).exists():
            part = nearest(part, (path.name for path in mended.iterdir())) or part
        mended /= part
    suggestion = _named(project, mended).name
    hint = f' Did you mean "{suggestion}"?' if find_files(project, suggestion) else ""
    return f'there is no file at "{pattern}".{hint}'


class Checksums:
    """Checksums of files, remembered so that an untouched file is not read again."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known: dict[str, tuple[Stamp, str]] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(path.read_bytes())

    def of_finished(self, candidates: list[File]) -> dict[File, str]:
        """The checksum of each file that nobody is still writing."""
        stamps = {file: file.stamp() for file in candidates}
        touched = [file for file in candidates if not self.is_unchanged(file)]
        if touched:
            youngest = min(abs(time.time() - stamps[file][1] / 1e9) for file in touched)
            time.sleep(max(0.0, QUIET_SECONDS - youngest))
            being_written = _open_for_writing()
            for file in touched:
                if str(file.path.resolve()) not in being_written:
                    with file.open():  # for its message, should the file be unreadable
                        self._known[file.name] = (stamps[file], files.checksum(file.path))
        return {file: self._known[file.name][1] for file in candidates if self.is_unchanged(file)}

    def is_unchanged(self, file: File) -> bool:
        """Whether the file is as it was when its checksum was taken."""
        return file.name in self._known and self._known[file.name][0] == file.stamp()

    def stamp_of(self, file: File) -> Stamp:
        """As it was when the file's checksum was taken."""
        return self._known[file.name][0]

    def save(self, scratch: Path) -> None:
        files.write_whole(json.dumps(self._known), self._path, scratch)


def _named(project: Path, path: Path) -> File:
    path = Path(os.path.normpath(path))
    name = (path.relative_to(project) if path.is_relative_to(project) else path).as_posix()
    # Old archives leave names that are not UTF-8, which no table could hold.
    return File(path, os.fsencode(name).decode(errors="backslashreplace"))


def _is_lodeflows_own(project: Path, path: Path) -> bool:
    """A broad pattern, such as data/**/*.parquet, must not feed results back in."""
    parts = Path(_named(project, path).name).parts
    return parts in ((FILE_NAME,), ("prefect.yaml",)) or (
        parts[0] == DATA and parts[1:2] != () and parts[1] in layout.TAKEN
    )


def _open_for_writing() -> set[str]:
    """As far as the system lets us see: Linux says how each process has opened its files."""
    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"
    }
