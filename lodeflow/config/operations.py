"""The settings of `lodeflow.yaml` for running unattended."""

import re
from datetime import timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from lodeflow.config.base import Duration, Settings, Zone


class Schedule(Settings):
    """When `lodeflow serve` runs the project."""

    cron: str | None = None
    """Minute, hour, day of month, month and day of week, as in "0 2 * * *"."""
    timezone: Zone = "UTC"
    """The zone whose clocks `cron` follows."""
    on_arrival: bool = False
    """Also run when a source's files change."""

    @model_validator(mode="after")
    def _says_when(self) -> Self:
        if not (self.cron or self.on_arrival):
            raise ValueError('Give a cron line such as "0 2 * * *", or on_arrival: true')
        return self


class OnFailure(Settings):
    """Whom a failed run tells."""

    webhook: str
    """An address that gets a JSON POST, or $NAME for the environment variable that holds one."""

    @field_validator("webhook")
    @classmethod
    def _is_address(cls, webhook: str) -> str:
        if not re.fullmatch(r"https?://\S+|\$\w+|\$\{\w+\}", webhook):
            raise ValueError("give an http(s) address, or $NAME for an environment variable")
        return webhook


class Retention(Settings):
    """Which old versions `gc` keeps, beside those that are current, pinned or needed."""

    keep: int = Field(30, ge=1)
    """Keep this many of each step's latest versions."""
    keep_for: Duration | None = None
    """Also keep every version younger than this, such as 90d."""


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class Operations(Settings):
    schedule: Annotated[Schedule | None, _short_for("cron")] = None
    """When `lodeflow serve` runs the project. A cron line alone will do."""
    on_failure: Annotated[OnFailure | None, _short_for("webhook")] = None
    """Whom a failed run tells. A webhook alone will do."""
    retention: Retention | None = None
    """Which old versions to keep. Without it, only `lodeflow gc` deletes any."""
    retry_after: tuple[Duration, ...] = Field(
        tuple(timedelta(seconds=seconds) for seconds in (5, 15, 45)), max_length=50
    )
    """The waits before each further try after a passing fault."""
