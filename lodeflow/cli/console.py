"""The terminal: results on stdout, progress on stderr, and users' text always as plain text."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from lodeflow import progress

CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def plain(text: object, style: str = "") -> Text:
    """Text in which no character can steer the terminal."""
    return Text(CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], str(text)), style)


def tell(message: object, style: str = "") -> None:
    """Say something that is no result."""
    err.print(plain(message, style), soft_wrap=True)


class _Display(progress.Listener):
    """A live line on a terminal, and a line for each start and end in a log."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._name = ""
        self.bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TimeElapsedColumn(),
            console=err,
            transient=True,
            redirect_stdout=False,
            disable=not err.is_terminal,
        )

    def begin(self, name: str) -> None:
        self._name, self._began = name, time.monotonic()
        self._show(name, None)
        if not err.is_terminal:
            tell(f"{name} ...")

    def advance(self, activity: str, done: int, total: int) -> None:
        description = f"{self._name}: {activity}"
        for task in self.bar.tasks:
            if task.description == description and task.total == (total or None):
                self.bar.update(task.id, completed=done)
            else:
                self._show(description, total or None)

    def end(self, name: str, outcome: str) -> None:
        self._clear()
        tell(f"{name}: {outcome} in {time.monotonic() - self._began:.1f} s", "dim")

    def _show(self, description: str, total: int | None) -> None:
        self._clear()
        self.bar.add_task(description, total=total)

    def _clear(self) -> None:
        for task in self.bar.task_ids:
            self.bar.remove_task(task)


@contextmanager
def showing_progress() -> Iterator[progress.Listener]:
    display = _Display()
    with progress.listening(display), display.bar if err.is_terminal else nullcontext():
        yield display
