"""`lodeflow status`."""

import polars as pl

from lodeflow.plan import make_plan
from lodeflow.project import Project, inputs_of

COLUMNS = {
    "step": pl.String(),
    "kind": pl.String(),
    "version": pl.Int32(),
    "state": pl.String(),
    "created_at": pl.Datetime("us"),
    "detail": pl.String(),
}


def status_table(project: Project) -> pl.DataFrame:
    """A row per source and step: what is current, and whether a run would change it."""
    project.check(files=False)
    state = project.store.state()
    waiting = {
        outcome.step: outcome.message
        for run in project.store.runs(state, last=1)
        for outcome in run.outcomes
        if outcome.state == "waiting"
    }
    rows, troubled = [], set()
    for name, verdict in make_plan(project, state).items():
        node = project.nodes[name]
        current = (
            project.store.version(state.current[name]).manifest if name in state.current else None
        )
        detail = verdict.reason or "an earlier version fits its settings"
        if current and verdict.version == state.current[name]:
            condition, detail = "current", current.summary.headline
        elif name in state.failures and verdict.reason:
            condition, detail = "stale" if current else "failed", f"failed: {state.failures[name]}"
            troubled.add(name)
        elif name in waiting:
            condition, detail = "waiting", str(waiting[name])
        elif failed := troubled & set(inputs_of(node).values()):
            condition, detail = "stale" if current else "due", f"{min(failed)} has no new result"
            troubled.add(name)
        else:
            condition = "due"
        created = current and current.created_at.replace(tzinfo=None, microsecond=0)
        rows.append((name, node.kind, current and current.version, condition, created, detail))
    return pl.DataFrame(rows, COLUMNS, orient="row")
