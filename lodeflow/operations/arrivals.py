"""Noticing that a project's files have changed."""

from contextlib import suppress
from pathlib import Path

from lodeflow.config.location import FILE_NAME
from lodeflow.config.sources import Source
from lodeflow.errors import LodeflowError
from lodeflow.project import Project


class Watcher:
    """It polls, since a network drive sends no word of a change."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._project = Project(folder)
        self._config = b""
        self._seen: object = None
        self._reported: object = None

    def has_news(self) -> bool:
        """True once for each change, when the files have been the same for two looks."""
        before, self._seen = self._seen, self._look()
        if before != self._seen or self._seen == self._reported:
            return False
        self._reported = self._seen
        return True

    def _look(self) -> object:
        with suppress(LodeflowError, OSError):
            if (config := (self._folder / FILE_NAME).read_bytes()) != self._config:
                self._project, self._config = Project(self._folder), config
            project, state = self._project, self._project.store.state()
            sources = (name for name, node in project.nodes.items() if isinstance(node, Source))
            return [project.delivery(name, state).finished for name in sources]
        return "unreadable"  # news once, so that a run says why
