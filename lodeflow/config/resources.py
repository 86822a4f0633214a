"""What a run may use: threads, memory, and other machines."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, TypeAdapter, field_validator, model_validator

from lodeflow.config.base import Settings

LEAST_MEMORY = 10**9


def parse_size(value: object) -> int:
    """Read `2GB`, `1500 MB`, `1.5GiB` or a number of bytes."""
    try:
        size = int(TypeAdapter(ByteSize).validate_python(value))
    except ValueError:
        raise ValueError(f'"{value}" is not a size. Write one like 2GB or 1500MB') from None
    if size < LEAST_MEMORY:
        raise ValueError(f"{value} is less than the 1GB that a run needs. Write a size like 2GB")
    return size


class Executor(Settings):
    """A Dask cluster, on which the tasks and the pieces of their work run."""

    kind: Literal["dask"]
    """The kind of cluster."""
    address: str | None = None
    """A running scheduler, such as tcp://10.0.0.5:8786."""
    workers: int | None = Field(None, ge=1, le=256)
    """Start so many worker processes on this machine, for the length of the run."""

    @field_validator("address")
    @classmethod
    def _has_host_and_port(cls, address: str | None) -> str | None:
        if address is not None and not re.fullmatch(r"(\w+://)?[^\s/]+:\d{1,5}", address):
            raise ValueError("write the scheduler's address like tcp://10.0.0.5:8786")
        return address

    @model_validator(mode="after")
    def _is_one_cluster(self) -> Self:
        if (self.address is None) == (self.workers is None):
            raise ValueError("give either `address`, for a running cluster, or `workers`")
        return self


class Resources(Settings):
    """They decide how fast a run is, and whether a step fits, but never a result."""

    threads: int | None = Field(None, ge=1, le=1024)
    """How many cores to use. By default, all that the machine or container has."""
    memory_limit: Annotated[int, BeforeValidator(parse_size)] | None = None
    """Memory for the whole run, such as 2GB. By default, 80% of the machine's or container's."""
    executor: Executor | None = None
    """Run on Dask workers."""
