"""The `checks:` of a source."""

from datetime import date, timedelta
from typing import Annotated

from pydantic import BeforeValidator, PlainValidator

from lodeflow.config.base import Settings, as_list, parse_duration

USUAL_SHARE = 0.5


def _freshness(value: object) -> bool | timedelta:
    if isinstance(value, bool) or value == "auto":
        return bool(value)
    return parse_duration(value)


def _least_share(value: object) -> float:
    if isinstance(value, bool) or value == "auto":
        return USUAL_SHARE if value else 0.0
    if isinstance(value, int | float) and 0 <= value <= 1:
        return float(value)
    raise ValueError(f'"{value}" is neither auto nor a share between 0 and 1')


def _named(assertions: object) -> object:
    """An assertion with no name goes by its own text."""
    if isinstance(assertions, str | list):
        return {str(text): text for text in as_list(assertions)}
    return assertions


class Checks(Settings):
    """What a source must meet before its load is published."""

    freshness: Annotated[bool | timedelta, PlainValidator(_freshness)] = False
    """How old the latest row may be: a duration, or `auto` for the source's own rhythm."""
    row_count: Annotated[bool | float, PlainValidator(_least_share)] = 0.0
    """The least share of its usual rows that a new day may have; `auto` is a half."""
    closed: Annotated[tuple[date, ...], BeforeValidator(as_list)] = ()
    """Days with no trade that the data cannot foretell."""
    sql: Annotated[dict[str, str], BeforeValidator(_named)] = {}  # noqa: RUF012
    """Assertions: a condition that must hold, or a query that must find no row."""
