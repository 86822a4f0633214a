"""What all the `steps:` of `lodeflow.yaml` share."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, PlainValidator

from lodeflow.config.base import Duration, Settings
from lodeflow.config.sources import Source


def _positive(duration: timedelta) -> timedelta:
    if not duration:
        raise ValueError("must be longer than 0")
    return duration


def _auto_or(kind: type[float]) -> PlainValidator:
    def parse(value: object) -> object:
        is_number = isinstance(value, int | kind) and not isinstance(value, bool)
        if value == "auto" or (is_number and 0 < value < float("inf")):  # type: ignore[operator]
            return kind(value) if is_number else value  # type: ignore[arg-type]
        raise ValueError(f'"{value}" is neither auto nor a positive {kind.__name__}')

    return PlainValidator(parse)


Period = Annotated[Duration, AfterValidator(_positive)]
AutoCount = Annotated[int | Literal["auto"], _auto_or(int)]
AutoNumber = Annotated[float | Literal["auto"], _auto_or(float)]


class Step(Settings):
    """Work that turns the versions of its inputs into a version of its own."""

    # Raise a kind's revision when a change to its code changes its results.
    revision: ClassVar[int] = 1
    # The settings that name an input, each with the kinds that it may be. Any other takes all.
    accepts: ClassVar[dict[str, tuple[str, ...]]]

    kind: str
    """Which kind of step this is."""
    input: str = Field(exclude=True)
    """The source or step that it reads."""

    @property
    def inputs(self) -> dict[str, str]:
        """The name of the source or step that plays each role."""
        return {role: name for role in self.accepts if (name := getattr(self, role)) is not None}

    def files(self) -> tuple[str, ...]:
        """The local files, relative to the project, whose content decides the result."""
        return ()

    def problems(self, inputs: Mapping[str, "Node"]) -> Iterator[str]:
        """What `inputs`, which are of accepted kinds, lack. Each begins with the setting."""
        yield from ()

    def _needs_columns(self, source: "Node", *roles: str) -> Iterator[str]:
        if isinstance(source, Source) and source.kind == "transactions":
            for role in roles:
                if role not in source.roles:
                    yield f'input: this step needs a {role} column in the source "{self.input}".'


Node = Source | Step
