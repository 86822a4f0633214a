"""A project: its sources and steps, checked against its files, and its store."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Literal

from lodeflow.config.document import read_document
from lodeflow.config.location import FILE_NAME, project_folder
from lodeflow.config.mining_steps import MiningStep
from lodeflow.config.sources import Source
from lodeflow.config.steps import Node, Step
from lodeflow.errors import ConfigError, PassingError, suggest
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.inbox import Checksums
from lodeflow.store.documents import DamagedError
from lodeflow.store.records import State, VersionId
from lodeflow.store.store import Store
from lodeflow.wording import counted


@dataclass(frozen=True)
class Request:
    """What a run is asked for. By default, to bring everything up to date."""

    steps: Iterable[str] = ()  # only these, and what they need
    only: Literal["ingest", "score"] | None = None  # the sources, or scores by the current models
    as_of: date | None = None
    skip_checks: bool = False


class Project:
    def __init__(self, folder: str | PathLike[str], request: Request | None = None) -> None:
        """Read `lodeflow.yaml`."""
        self.folder = project_folder(folder)
        self.store = Store.of_project(self.folder)
        self.nodes, self.settings, self._problems = read_document(self.folder / FILE_NAME)
        self.request = request or Request()
        self._checksums: dict[str, Checksums] = {}

    def check(self, *, files: bool = True) -> None:
        """Raise one error that lists every mistake; with `files`, wrong paths and columns too."""
        problems = list(self._problems)
        state = self.store.state()
        nodes = {name: self.nodes[name] for name in (self.nodes if problems else self.in_order())}
        for name, node in nodes.items():
            if files and isinstance(node, Source):
                problems += self._file_problems(self.delivery(name, state), nodes)
        if problems:
            title = f"Found {counted(len(problems), 'mistake')} in {FILE_NAME} or its files:"
            raise ConfigError(title, *(f"  {problem}" for problem in problems))

    def _file_problems(self, delivery: Delivery, nodes: dict[str, Node]) -> Iterator[str]:
        # Under settings that have worked, a bad file fails its own source and stops no other.
        if delivery.settings_changed:
            with suppress(PassingError):
                yield from (f"sources.{delivery.name}.{p}" for p in delivery.problems())
        for reader, step in nodes.items():
            if isinstance(step, MiningStep) and step.input == delivery.name:
                yield from (f"steps.{reader}.{p}" for p in delivery.scope_problems(step))

    def in_order(self) -> list[str]:
        """The requested names and all that they need, each after its inputs."""
        ordered: dict[str, None] = {}
        models = self.models_to_keep()

        def visit(name: str) -> None:
            if name not in models:
                for needed in inputs_of(self.node(name)).values():
                    visit(needed)
            ordered[name] = None

        for target in self.request.steps or self.nodes:
            if self.request.only != "score" or "model" in inputs_of(self.node(target)):
                visit(target)
        if self.request.only == "ingest":
            return [name for name in ordered if isinstance(self.nodes[name], Source)]
        if not ordered:
            raise ConfigError("There is no score step to run.")
        return list(ordered)

    def models_to_keep(self) -> set[str]:
        """The steps that a run for scores only must not train again."""
        roles = map(inputs_of, self.nodes.values() if self.request.only == "score" else ())
        return {inputs["model"] for inputs in roles if "model" in inputs}

    def node(self, name: str) -> Node:
        if name not in self.nodes:
            raise ConfigError(f'There is no source or step "{name}". {suggest(name, self.nodes)}')
        return self.nodes[name]

    def delivery(self, name: str, state: State) -> Delivery:
        source = self.nodes[name]
        assert isinstance(source, Source)
        with suppress(DamagedError):  # the run repairs that before it loads
            return self._delivery(name, source, state.loaded.get(name))
        return self._delivery(name, source, None)

    def _delivery(self, name: str, source: Source, previous: VersionId | None) -> Delivery:
        found = open_delivery(self.folder, name, source, previous)
        found.checksums = self._checksums.setdefault(name, found.checksums)
        return found

    def remember_checksums(self, name: str) -> None:
        """Spare later loads from reading a source's unchanged files. Needs the store's lock."""
        if name in self._checksums:
            self._checksums[name].save(self.store.scratch)


def open_delivery(folder: Path, name: str, source: Source, previous: VersionId | None) -> Delivery:
    """A source's files, beside the version that they add to."""
    store = Store.of_project(folder)
    checksums = Checksums(store.home(name, source) / "checksums.json")
    version = store.version(previous) if previous else None
    return Delivery(folder, store, name, source, version, checksums)


def inputs_of(node: Node) -> dict[str, str]:
    return node.inputs if isinstance(node, Step) else {}
