"""What a step is given, and how its kind's code is found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

from lodeflow import importing
from lodeflow.config.steps import Step
from lodeflow.store.result import Result
from lodeflow.store.version import Version

S = TypeVar("S", bound=Step, covariant=True)


@dataclass(frozen=True)
class Job(Generic[S]):
    """A step, and the version that plays each of its input roles."""

    name: str
    step: S
    inputs: dict[str, Version]
    # Its own latest versions, with the current one last. They are in no fingerprint, so they
    # may decide only what has to carry on from run to run, such as the ids of segments.
    earlier: Sequence[Version] = ()
    # A folder, not yet made, that outlives a killed run and goes when this very job is committed.
    checkpoints: Path | None = None
    # A folder that lasts until the result is committed, for the tables that are written as files.
    # Without one, a step returns its tables as frames.
    scratch: Path | None = None

    @property
    def previous(self) -> Version | None:
        return self.earlier[-1] if self.earlier else None

    @property
    def input(self) -> Version:
        return self.inputs["input"]

    def run(self) -> Result:
        result: Result = code_of(self.step.kind).run(self)
        return result


@cache
def code_of(kind: str) -> ModuleType:
    """Imported on demand, so that a run pays only for the libraries that it uses."""
    with importing.alone:
        return import_module(f"lodeflow.steps.{kind}")
