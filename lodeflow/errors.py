"""Errors that a user can mend."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches

NAMES_LISTED = 20
DISK_FULL = (
    "The disk is full. What was published is whole. Free a few megabytes, and then "
    "`lodeflow gc --now` can delete old versions."
)


class LodeflowError(Exception):
    """Base of every error whose message names the place, the cause and the next step."""


class ConfigError(LodeflowError, ValueError):
    """One or more wrong settings."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(self.problems)


class InputError(LodeflowError, ValueError):
    """Data that cannot be used as it is."""


class TooLittleDataError(InputError):
    """Data that is sound, but not yet enough for a step."""


class PassingError(LodeflowError):
    """A fault that may well be gone in a moment, such as a locked file. Only these are retried."""


class BudgetError(LodeflowError):
    """A result too large to deliver whole."""


def in_words(error: BaseException) -> str:
    """Its message, after its type's name unless it was written for users."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    is_known = isinstance(error, LodeflowError | OSError)
    return str(error) if is_known else f"{type(error).__name__}: {error}"


def nearest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name that `name` is most likely a slip for."""
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    matches = get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name or, when none is near, the choices."""
    choices = list(valid)
    if match := nearest(name, choices):
        return f'Did you mean "{match}"?'
    if not choices:
        return "There are none to choose from."
    more = ", ..." if len(choices) > NAMES_LISTED else "."
    return f"Choose from: {', '.join(choices[:NAMES_LISTED])}{more}"
