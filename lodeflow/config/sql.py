"""The `sql` step of `lodeflow.yaml`."""

from typing import ClassVar

from pydantic import Field

from lodeflow.config.sources import Names
from lodeflow.config.steps import Step


class SqlStep(Step):
    accepts: ClassVar = {}

    input: Names = Field(min_length=1)  # type: ignore[assignment]
    """The sources and steps, of any kind, that the query reads."""
    query: str = Field(min_length=1)
    """One SELECT, in DuckDB's SQL."""

    @property
    def inputs(self) -> dict[str, str]:
        return {f"input.{name}": name for name in self.input}
