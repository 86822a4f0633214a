"""What a step is given, and how its kind's code is found."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Generic, TypeVar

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

    @property
    def input(self) -> Version:
        return self.inputs["input"]

    def run(self) -> Result:
        result: Result = code_of(self.step.kind).run(self)
        return result


def code_of(kind: str) -> ModuleType:
    """Imported on demand, so that a run pays only for the libraries that it uses."""
    return import_module(f"lodeflow.steps.{kind}")
