"""Where each source and step stands, and what a run would do about it."""

import polars as pl

from lodeflow.plan import held_version, make_plan
from lodeflow.project import Project, inputs_of
from lodeflow.store.records import State, VersionId, number_of

COLUMNS = {
    "step": pl.String(),
    "kind": pl.String(),
    "version": pl.Int32(),
    "state": pl.String(),
    "created_at": pl.Datetime("us"),
    "detail": pl.String(),
}


def status_table(project: Project) -> pl.DataFrame:
    """A row per source and step: what is current, and whether a run would change it.

    The states are current, pinned, due, waiting, stale (it, or an input, failed and it keeps an
    older result) and failed (it has none).
    """
    project.check(files=False)
    state = project.store.state()
    rows, troubled = [], set()
    for name, verdict in make_plan(project, state).items():
        node = project.nodes[name]
        current = (
            project.store.version(state.current[name]).manifest if name in state.current else None
        )
        is_up_to_date = verdict.version == state.current.get(name, "")
        # A source can fail a check with nothing new to load.
        has_failed = name in state.failures and (not is_up_to_date or not inputs_of(node))
        detail = verdict.reason or "an earlier version fits its settings"
        if current and name in state.pins:
            condition = "pinned"
            detail = f"until `lodeflow release {name}`: {current.summary.headline}"
        elif has_failed:
            condition, detail = "stale" if current else "failed", f"failed: {state.failures[name]}"
            troubled.add(name)
        elif failed := troubled & set(inputs_of(node).values()):
            condition, detail = "stale" if current else "due", f"{min(failed)} has no new result"
            troubled.add(name)
        elif current and is_up_to_date:
            condition, detail = "current", current.summary.headline
        elif name in state.waiting:
            condition, detail = "waiting", state.waiting[name]
        else:
            condition = "due"
        created = current and current.created_at.replace(tzinfo=None, microsecond=0)
        rows.append((name, node.kind, current and current.version, condition, created, detail))
    return pl.DataFrame(rows, COLUMNS, orient="row")


def dry_run_table(project: Project) -> pl.DataFrame:
    """A row per source and step that a run would look at: `run`, `keep` or `reuse`, and why."""
    project.check()
    state = project.store.state()
    rows = [
        (name, project.nodes[name].kind, *_action(project, state, name, *verdict))
        for name, verdict in make_plan(project, state).items()
    ]
    return pl.DataFrame(rows, ["step", "kind", "action", "reason"], orient="row")


def _action(
    project: Project, state: State, name: str, version: VersionId | None, reason: str | None
) -> tuple[str, str]:
    if not version:
        return "run", str(reason)
    title = f"version {number_of(version)}"
    if version in state.damaged:
        return "run", f"{title} is damaged"
    if held_version(project, state, name):
        return "keep", f"{title} is {'pinned' if name in state.pins else 'the current model'}"
    if version == state.current.get(name):
        return "keep", f"{title} is up to date"
    return "reuse", f"{title} was made from the same input and settings"
