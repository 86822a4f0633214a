"""The terminal: results on stdout, progress on stderr, and users' text always as plain text."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.text import Text

from lodeflow import progress
from lodeflow.wording import printable

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def plain(text: object, style: str = "") -> Text:
    """Text in which no character can steer the terminal."""
    return Text(printable(str(text)), style)


def tell(message: object, style: str = "") -> None:
    """Say something that is no result."""
    err.print(plain(message, style), soft_wrap=True)


class _Display(progress.Listener):
    """A live line on a terminal, and a line for each start and end in a log."""

    def __init__(self) -> None:
        self._lines: dict[str, tuple[TaskID, float]] = {}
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
        self._lines[name] = self.bar.add_task(printable(name), total=None), time.monotonic()
        if not err.is_terminal:
            tell(f"{name} ...")

    def advance(self, activity: str, done: int, total: int) -> None:
        name = progress.subject() or next(reversed(self._lines), "")
        if name in self._lines:
            line, _ = self._lines[name]
            description = printable(f"{name}: {activity}")
            # A bar that reached its total would stop its clock.
            self.bar.update(line, description=description, completed=done, total=total + 1e-6)

    def end(self, name: str, outcome: str) -> None:
        line, began = self._lines.pop(name)
        self.bar.remove_task(line)
        tell(f"{name}: {outcome} in {time.monotonic() - began:.1f} s", "dim")


@contextmanager
def showing_progress() -> Iterator[progress.Listener]:
    display = _Display()
    with progress.listening(display), display.bar if err.is_terminal else nullcontext():
        yield display
