"""A project: its sources and steps, checked against its files, and its store."""

from collections.abc import Iterable
from os import PathLike

from lodeflow.config.document import read_document
from lodeflow.config.location import FILE_NAME, project_folder
from lodeflow.config.mining_steps import MiningStep
from lodeflow.config.sources import Source
from lodeflow.config.steps import Node, Step
from lodeflow.errors import ConfigError, suggest
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.inbox import Checksums
from lodeflow.store.records import State
from lodeflow.store.store import Store
from lodeflow.wording import counted


class Project:
    def __init__(self, folder: str | PathLike[str], targets: Iterable[str] = ()) -> None:
        """Read `lodeflow.yaml`. `targets` narrows the work to those steps and what they need."""
        self.folder = project_folder(folder)
        self.store = Store(self.folder / "data")
        self.nodes, self._problems = read_document(self.folder / FILE_NAME)
        self.targets = list(targets)
        self._checksums: dict[str, Checksums] = {}

    def check(self, *, files: bool = True) -> None:
        """Raise one error that lists every mistake; with `files`, wrong paths and columns too."""
        problems = list(self._problems)
        state = self.store.state()
        nodes = {name: self.nodes[name] for name in (self.nodes if problems else self.in_order())}
        for name, node in nodes.items():
            if files and isinstance(node, Source):
                delivery = self.delivery(name, state)
                problems += [f"sources.{name}.{problem}" for problem in delivery.problems()]
                for reader, step in nodes.items():
                    if isinstance(step, MiningStep) and step.input == name:
                        problems += [f"steps.{reader}.{p}" for p in delivery.scope_problems(step)]
        if problems:
            title = f"Found {counted(len(problems), 'mistake')} in {FILE_NAME} or its files:"
            raise ConfigError(title, *(f"  {problem}" for problem in problems))

    def in_order(self) -> list[str]:
        """The targets and all that they need, each after its inputs."""
        ordered: dict[str, None] = {}

        def visit(name: str) -> None:
            if name not in self.nodes:
                raise ConfigError(
                    f'There is no source or step "{name}". {suggest(name, self.nodes)}'
                )
            for needed in inputs_of(self.nodes[name]).values():
                visit(needed)
            ordered[name] = None

        for target in self.targets or self.nodes:
            visit(target)
        return list(ordered)

    def delivery(self, name: str, state: State) -> Delivery:
        source = self.nodes[name]
        assert isinstance(source, Source)
        # A source that was out of lodeflow.yaml for a while still has the rows that it had.
        home = self.store.home(name, source)
        own = [
            id
            for id in (*state.kept, state.current.get(name))
            if id and (self.store.root / id).parent == home
        ]
        previous = self.store.version(own[-1]) if own else None
        if name not in self._checksums:
            self._checksums[name] = Checksums(home / "checksums.json")
        return Delivery(self.folder, self.store, name, source, previous, self._checksums[name])

    def remember_checksums(self) -> None:
        """Spare the next run from reading unchanged files. The caller holds the store's lock."""
        for checksums in self._checksums.values():
            checksums.save(self.store.scratch)


def inputs_of(node: Node) -> dict[str, str]:
    return node.inputs if isinstance(node, Step) else {}
