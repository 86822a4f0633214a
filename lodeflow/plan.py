"""What is due, and why. It needs neither Prefect nor any algorithm."""

from collections.abc import Mapping
from typing import NamedTuple

from lodeflow.config.steps import Step
from lodeflow.project import Project, inputs_of
from lodeflow.store import files
from lodeflow.store.records import State, VersionId
from lodeflow.store.store import Store


class Verdict(NamedTuple):
    """Either the kept version that answers a source or step, or the reason why none does."""

    version: VersionId | None = None
    reason: str | None = None


def fingerprint(store: Store, step: Step, inputs: Mapping[str, VersionId]) -> str:
    """Covers all that decides a step's result."""
    made_from = {role: store.version(id).manifest.fingerprint for role, id in inputs.items()}
    return files.fingerprint(step.revision, step.model_dump(mode="json"), made_from)


def judge(project: Project, state: State, name: str, settled: Mapping[str, VersionId]) -> Verdict:
    """`settled` has the version of each source and step that needs no work."""
    node, store = project.nodes[name], project.store
    if not isinstance(node, Step):
        delivery = project.delivery(name, state)
        reason = delivery.reason()
        return (
            Verdict(reason=reason)
            if reason or not delivery.previous
            else Verdict(delivery.previous.id)
        )
    for needed in node.inputs.values():
        if needed not in settled:
            return Verdict(reason=f"it follows {needed}")
    inputs = input_versions(project, name, settled)
    if found := store.find(name, node, fingerprint(store, node, inputs)):
        return Verdict(found.id)
    if name not in state.current:
        return Verdict(reason="never run")
    current = store.version(state.current[name]).manifest
    if current.parameters != node.model_dump(mode="json"):
        return Verdict(reason="its settings changed")
    return Verdict(reason="its input changed" if current.inputs != inputs else "Lodeflow changed")


def input_versions(
    project: Project, name: str, settled: Mapping[str, VersionId]
) -> dict[str, VersionId]:
    return {role: settled[needed] for role, needed in inputs_of(project.nodes[name]).items()}


def make_plan(project: Project, state: State) -> dict[str, Verdict]:
    """The verdict on each source and step, in running order."""
    plan: dict[str, Verdict] = {}
    for name in project.in_order():
        settled = {done: verdict.version for done, verdict in plan.items() if verdict.version}
        plan[name] = judge(project, state, name, settled)
    return plan
