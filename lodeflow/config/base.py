"""What all settings share: strictness about unknown keys, durations, and readable complaints."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from math import isfinite
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Self, get_args
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    field_validator,
)
from pydantic_core import ErrorDetails

from lodeflow.errors import ConfigError, nearest, suggest

SECONDS_PER_UNIT = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
LONGEST_DURATION = timedelta(days=100_000)


def parse_duration(value: object) -> timedelta:
    """Read `30d`, `12h`, `30m`, `45s` or `2w`."""
    if isinstance(value, timedelta) and timedelta(0) <= value <= LONGEST_DURATION:
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([wdhms])", str(value).strip())
    if not match:
        raise ValueError(f'"{value}" is not a duration. Write one like 30d, 12h, 30m, 45s or 2w')
    seconds = float(match[1]) * SECONDS_PER_UNIT[match[2]]
    if seconds > LONGEST_DURATION.total_seconds():
        raise ValueError(f'"{value}" is longer than the limit of {LONGEST_DURATION.days:,} days')
    return timedelta(seconds=seconds)


def parse_gap(value: object) -> timedelta | int | float:
    """Read a duration, or a plain number for data whose time is a number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return parse_duration(value)
    if not isfinite(value) or value < 0:
        raise ValueError(f"{value} is not a gap. Give a number or a duration of 0 or more")
    return int(value) if isinstance(value, Integral) else float(value)


def write_duration(value: timedelta | float) -> str | float:
    """The shortest exact spelling of a duration. A plain number stays as it is."""
    if not isinstance(value, timedelta):
        return value
    for unit in "dhms":
        count, rest = divmod(value, timedelta(seconds=SECONDS_PER_UNIT[unit]))
        if not rest:
            return f"{count}{unit}"
    return f"{value.total_seconds():f}s"


def as_list(value: object) -> Sequence[object]:
    """One value may stand for a list of it."""
    return value if isinstance(value, list | tuple) else [value]


def _known_zone(zone: str) -> str:
    if zone != "UTC" and zone not in (zones := sorted(available_timezones())):
        raise ValueError(f'there is no zone "{zone}". {suggest(zone, zones)}')
    return zone


Seed = Annotated[int, Field(ge=0, lt=2**32)]
Zone = Annotated[str, AfterValidator(_known_zone)]
Duration = Annotated[
    timedelta, PlainValidator(parse_duration), PlainSerializer(write_duration, Any)
]
Gap = Annotated[
    timedelta | int | float, PlainValidator(parse_gap), PlainSerializer(write_duration, Any)
]


class Settings(BaseModel):
    """A frozen group of parameters."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    # Valid values that let `salvage` go on when a needed setting is wrong.
    stand_ins: ClassVar[dict[str, object]] = {}

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: Any) -> object:
        annotation = cls.model_fields[info.field_name].annotation
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise ValueError(f"{str(value).lower()} is not a value for this setting")
        return value

    @classmethod
    def checked(cls, **values: object) -> Self:
        """Build the settings, or raise a `ConfigError` that lists every mistake."""
        settings, problems = cls.salvage(values)
        if settings is None or problems:
            raise ConfigError(*problems)
        return settings

    @classmethod
    def among(cls, arguments: dict[str, Any], more: dict[str, Any]) -> Self:
        """Like `checked`, on the settings among a function's named arguments, and on `more`."""
        return cls.checked(**{k: v for k, v in arguments.items() if k in cls.model_fields}, **more)

    @classmethod
    def salvage(cls, values: dict[Any, Any], place: str = "") -> tuple[Self | None, list[str]]:
        """Return the mistakes in `values`, and the settings as they were probably meant.

        With those, later checks can look for wrong columns and paths in the same go.
        """
        problems: list[str] = []
        values = cls._with_known_keys(values, place, problems)
        try:
            return cls.model_validate(values), problems
        except ValidationError as error:
            mistakes = error.errors()
        problems += _describe(mistakes, place)
        wrong_keys = {mistake["loc"][0] for mistake in mistakes if mistake["loc"]}
        rest = {key: value for key, value in values.items() if key not in wrong_keys}
        for attempt in (rest, rest | cls.stand_ins):
            with suppress(ValidationError):
                return cls.model_validate(attempt), problems
        return None, problems

    @classmethod
    def _with_known_keys(
        cls, values: dict[Any, Any], place: str, problems: list[str]
    ) -> dict[str, Any]:
        known: dict[str, Any] = {}
        for key, value in values.items():
            name = key
            if key not in cls.model_fields:
                hint = suggest(str(key), cls.model_fields)
                problems.append(f"{_join(place, key)}: there is no such setting. {hint}")
                name = nearest(str(key), cls.model_fields)
                if name is None or name in values:
                    continue
            group = _settings_class(cls.model_fields[name].annotation)
            if group and isinstance(value, dict):
                value = group._with_known_keys(value, _join(place, name), problems)
            known[name] = value
        return known


def _settings_class(annotation: Any) -> type[Settings] | None:
    options = (annotation, *get_args(annotation))
    return next((o for o in options if isinstance(o, type) and issubclass(o, Settings)), None)


def _join(*keys: object) -> str:
    return ".".join(str(key) for key in keys if key != "")


def _describe(mistakes: list[ErrorDetails], place: str) -> list[str]:
    problems = []
    for mistake in mistakes:
        given = mistake["input"]
        match mistake["type"]:
            case "missing":
                cause = "this setting is required."
            case "value_error":
                cause = str(mistake["ctx"]["error"])
                cause += "" if cause.endswith((".", "?")) else "."
            case "literal_error":
                choices = re.findall(r"'(.*?)'", mistake["ctx"]["expected"])
                cause = f'"{given}" is not a choice. {suggest(str(given), choices)}'
            case "model_type":
                cause = f"expected `key: value` pairs, not {given!r}."
            case _:
                cause = f"{mistake['msg'].removeprefix('Input ')}, not {given!r}."
        location = _join(place, *mistake["loc"])
        problems.append(f"{location}: {cause}" if location else cause)
    return problems
