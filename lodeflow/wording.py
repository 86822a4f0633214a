"""Numbers and lists as a sentence has them."""

import re
from collections.abc import Sequence

CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With each character that could steer a terminal spelt out."""
    return CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int | None = None) -> str:
    """Join with commas and a last "and". Those beyond `most` are only counted."""
    if most and len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def percent(share: float) -> str:
    """Whole per cents, or two significant digits for a small share."""
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"


def time_span(days: float) -> str:
    """In the largest unit that gives a whole one."""
    units = (("day", 1), ("hour", 24), ("minute", 1440), ("second", 86_400))
    unit, per_day = next((unit for unit in units if days * unit[1] >= 1), units[-1])
    return counted(round(days * per_day), unit)
