"""The work on one source or step, as any thread or machine can do it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from lodeflow import progress, resources
from lodeflow.config.resources import Resources
from lodeflow.config.sources import Source
from lodeflow.config.steps import Node, Step
from lodeflow.errors import ConfigError
from lodeflow.operations.checks import enforce_checks
from lodeflow.operations.past import cut_off
from lodeflow.plan import fingerprint
from lodeflow.project import Request, open_delivery
from lodeflow.steps.job import Job
from lodeflow.store.records import VersionId
from lodeflow.store.store import Store
from lodeflow.store.version import Version


@dataclass(frozen=True)
class Order:
    """Names and settings only, so that it is cheap to send."""

    folder: Path
    name: str
    node: Node
    request: Request
    resources: Resources
    inputs: dict[str, VersionId]
    earlier: list[VersionId]  # its own versions, with the one that it follows last
    pinned: VersionId | None = None
    may_wait: bool = False  # for more data, which is then no failure

    @property
    def store(self) -> Store:
        return Store.of_project(self.folder)

    @property
    def previous(self) -> VersionId | None:
        return self.earlier[-1] if self.earlier else None


def perform(order: Order) -> Version:
    """Commit the version that is ordered. Only the run publishes it."""
    with progress.working_on(order.name), resources.for_step(order.resources, order.store.scratch):
        if isinstance(order.node, Source):
            return _ingest(order, order.node)
        return _compute(order, order.node)


def _ingest(order: Order, source: Source) -> Version:
    store, request = order.store, order.request
    version = store.version(order.pinned) if order.pinned else _load(order, source)
    if request.as_of:
        return cut_off(version, source, request.as_of)
    if source.checks and not request.skip_checks:
        earlier = [store.version(id) for id in order.earlier]
        enforce_checks(source, version, earlier, store.state().accepted.get(order.name, {}))
    return version


def _load(order: Order, source: Source) -> Version:
    from lodeflow.ingest.load import load

    delivery = open_delivery(order.folder, order.name, source, order.previous)
    if not delivery.settings_changed:  # or else the run has looked at the headers already
        if problems := delivery.problems():
            raise ConfigError(*problems)
        if delivery.previous and not delivery.reason():
            return delivery.previous
    return load(delivery)


def _compute(order: Order, step: Step) -> Version:
    store, name = order.store, order.name
    inputs = {role: store.version(id) for role, id in order.inputs.items()}
    identity = fingerprint(store, step, order.inputs)
    if found := store.find(name, step, identity):  # by a worker that died before it could answer
        return found
    earlier = [store.version(id) for id in order.earlier]
    days = [version.manifest.as_of for version in inputs.values() if version.manifest.as_of]
    with resources.scratch_folder() as scratch:
        result = Job(name, step, inputs, earlier, store.checkpoints(name) / identity, scratch).run()
        version = store.commit(
            name,
            step,
            identity,
            order.inputs,
            result,
            as_of=max(days, default=None),
            follows=order.previous,
        )
    shutil.rmtree(store.checkpoints(name), ignore_errors=True)
    return version
