"""What a step is given, and how its kind's code is found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Generic, TypeVar

from lodeflow.config.steps import Step
from lodeflow.store.records import VersionId
from lodeflow.store.result import Result
from lodeflow.store.store import Store
from lodeflow.store.version import Version

S = TypeVar("S", bound=Step, covariant=True)


@dataclass(frozen=True)
class Job(Generic[S]):
    """A step, and the version that plays each of its input roles."""

    name: str
    step: S
    inputs: dict[str, Version]
    # Its own published versions, with the current one last. They are in no fingerprint, so they
    # may decide only what has to carry on from run to run, such as the ids of segments.
    earlier: Sequence[Version] = ()
    # A folder, not yet made, that outlives a killed run and goes when this very job is committed.
    checkpoints: Path | None = None

    @staticmethod
    def in_store(
        store: Store, name: str, step: Step, inputs: Mapping[str, VersionId]
    ) -> "Job[Step]":
        state, home = store.state(), store.home(name, step)
        own = [id for id in state.kept if (store.root / id).parent == home]
        own.sort(key=lambda id: id == state.current.get(name))
        earlier = [old for old in map(store.version, own) if old.manifest.kind == step.kind]
        return Job(name, step, {role: store.version(id) for role, id in inputs.items()}, earlier)

    @property
    def previous(self) -> Version | None:
        return self.earlier[-1] if self.earlier else None

    @property
    def input(self) -> Version:
        return self.inputs["input"]

    def run(self) -> Result:
        result: Result = code_of(self.step.kind).run(self)
        return result


def code_of(kind: str) -> ModuleType:
    """Imported on demand, so that a run pays only for the libraries that it uses."""
    return import_module(f"lodeflow.steps.{kind}")
