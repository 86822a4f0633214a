"""Messages about reading for the commands, where a setting is an option."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager

from lodeflow.config.sources import ItemChoice, Reading
from lodeflow.errors import InputError
from lodeflow.ingest.basket_ids import OR_ELSE

OPTIONS = "|".join([*Reading.model_fields, *ItemChoice.model_fields, "basket", "kind"])
SETTING = re.compile(rf"`({OPTIONS})(?:: \[?([^`]*?)\]?)?`")


def with_options(message: str) -> str:
    """A message about reading, with options in place of the settings of `lodeflow.yaml`."""

    def option(setting: re.Match[str]) -> str:
        name = f"--{setting[1].replace('_', '-')}"
        values = setting[2].split(", ") if setting[2] else []
        return " ".join(f"{name} {shlex.quote(value)}" for value in values) or name

    return SETTING.sub(option, message.replace(f" {OR_ELSE}", ""))


@contextmanager
def naming_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(with_options(str(error))) from None
