"""What is due, and why. It needs neither Prefect nor any algorithm."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import NamedTuple

from lodeflow.config.sources import Source
from lodeflow.config.steps import Step
from lodeflow.errors import InputError
from lodeflow.project import Project, inputs_of
from lodeflow.store import files, history
from lodeflow.store.records import State, VersionId
from lodeflow.store.store import Store
from lodeflow.store.version import Version


class Verdict(NamedTuple):
    """Either the kept version that answers a source or step, or the reason why none does."""

    version: VersionId | None = None
    reason: str | None = None


def fingerprint(store: Store, step: Step, inputs: Mapping[str, VersionId]) -> str:
    """Covers all that decides a step's result."""
    made_from = {role: store.version(id).manifest.fingerprint for role, id in inputs.items()}
    paths = (store.root.parent / Path(name).expanduser() for name in step.files())
    contents = [files.checksum(path) if path.is_file() else None for path in paths]
    return files.fingerprint(step.revision, step.model_dump(mode="json"), made_from, *contents)


def past_fingerprint(source: Version, day: date) -> str:
    """That of a source's version when it is cut off after `day`."""
    return files.fingerprint(source.manifest.fingerprint, day.isoformat())


def has_clock(source: Version) -> bool:
    """Whether a source's rows have dates."""
    columns = source.manifest.parameters.get("columns") or {}
    return bool(columns.get("time")) and not source.manifest.details["has_positions"]


def held_version(project: Project, state: State, name: str) -> VersionId | None:
    """The version that stays whatever its inputs do: a pinned one, or the model to score by."""
    if name in project.models_to_keep():
        return state.current.get(name)
    return None if project.request.as_of else state.pins.get(name)


def judge(project: Project, state: State, name: str, settled: Mapping[str, VersionId]) -> Verdict:
    """`settled` has the version of each source and step that needs no work."""
    node = project.nodes[name]
    if held := held_version(project, state, name):
        return Verdict(held)
    if name in project.models_to_keep():
        return Verdict(reason="never run")
    if isinstance(node, Source):
        return _judge_source(project, state, name, node)
    for needed in node.inputs.values():
        if needed not in settled:
            return Verdict(reason=f"it follows {needed}")
    return _judge_step(project.store, state, name, node, input_versions(project, name, settled))


def _judge_source(project: Project, state: State, name: str, source: Source) -> Verdict:
    delivery, day = project.delivery(name, state), project.request.as_of
    try:
        reason = None if name in state.pins else delivery.reason()
    except InputError as error:
        reason = str(error)
    if reason:
        return Verdict(reason=reason)
    version = project.store.version(state.pins.get(name) or state.loaded[name])
    if not (day and has_clock(version)):
        return Verdict(version.id)
    found = project.store.find(name, source, past_fingerprint(version, day))
    return Verdict(found.id) if found else Verdict(reason=f"never cut off at {day}")


def _judge_step(
    store: Store, state: State, name: str, step: Step, inputs: dict[str, VersionId]
) -> Verdict:
    if found := store.find(name, step, fingerprint(store, step, inputs)):
        return Verdict(found.id)
    if name not in state.current:
        return Verdict(reason="never run")
    current = store.version(state.current[name]).manifest
    if current.parameters != step.model_dump(mode="json"):
        return Verdict(reason="its settings changed")
    return Verdict(reason="its input changed" if current.inputs != inputs else "Lodeflow changed")


def in_force(store: Store, state: State, id: VersionId) -> VersionId:
    """The version itself or, for a model that was not promoted, the one that it left in place."""
    rival = store.version(id).manifest.defers_to
    return rival if rival and rival in state.kept and id not in state.current.values() else id


def input_versions(
    project: Project, name: str, settled: Mapping[str, VersionId]
) -> dict[str, VersionId]:
    return {role: settled[needed] for role, needed in inputs_of(project.nodes[name]).items()}


def earlier_versions(project: Project, state: State, name: str) -> list[VersionId]:
    """The versions that lead up to the next one, with the one that it follows last."""
    node, store, day = project.nodes[name], project.store, project.request.as_of
    if isinstance(node, Source):
        last, day = state.loaded.get(name), None
        if not last:
            return []
    else:
        last = None if day else state.current.get(name)
        if last and store.version(last).manifest.kind != node.kind:
            last = None
    recent = history.latest(store, state, name, node.kind, before_day=day)
    return [id for id in recent if id != last] + ([last] if last else [])


def make_plan(project: Project, state: State) -> dict[str, Verdict]:
    """The verdict on each source and step, in running order."""
    plan: dict[str, Verdict] = {}
    settled: dict[str, VersionId] = {}
    for name in project.in_order():
        plan[name] = judge(project, state, name, settled)
        if version := plan[name].version:
            settled[name] = in_force(project.store, state, version)
            plan[name] = Verdict(settled[name])
    return plan
