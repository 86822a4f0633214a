"""Long work says how far it is; whoever started it may listen."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")


class Listener:
    """Hears of the work, and by default does nothing with it."""

    def begin(self, name: str) -> None:
        """A source, a step or a wait has begun."""

    def advance(self, activity: str, done: int, total: int) -> None:
        """It is busy with `activity`. A total of 0 means unknown."""

    def end(self, name: str, outcome: str) -> None:
        """It has ended."""


_NOBODY = Listener()
_listener = ContextVar("listener", default=_NOBODY)
_subject: ContextVar[str | None] = ContextVar("subject", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Let `listener` hear of the work inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def working_on(name: str) -> Iterator[None]:
    """Say whose the reports inside the block are, since steps run side by side."""
    token = _subject.set(name)
    try:
        yield
    finally:
        _subject.reset(token)


def subject() -> str | None:
    return _subject.get()


def listener() -> Listener:
    return _listener.get()


def report(activity: str, done: int = 0, total: int = 0) -> None:
    listener().advance(activity, done, total)


def track(activity: str, pieces: Sequence[T]) -> Iterator[T]:
    """Iterate over `pieces`, reporting each."""
    for done, piece in enumerate(pieces):
        report(activity, done, len(pieces))
        yield piece
