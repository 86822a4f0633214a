"""Numbers and lists as a sentence has them."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[str]) -> str:
    """Join with commas and a last "and"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def percent(share: float) -> str:
    """Whole per cents, or two significant digits for a small share."""
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"
