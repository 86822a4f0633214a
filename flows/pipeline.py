"""The pipeline as one flow."""

from prefect import State, flow

from lodeflow.config.steps import Step
from lodeflow.project import Project
from lodeflow.run import Report, RunFailedError, start_run
from lodeflow.store.records import VersionId
from lodeflow.tasks.compute import compute
from lodeflow.tasks.ingest import ingest
from lodeflow.tasks.publish import publish


@flow(name="lodeflow", persist_result=False)
def pipeline(project: str, steps: list[str] | None = None) -> Report:
    """Bring a project, or some of its steps, up to date."""
    with start_run(Project(project, steps or ())) as run:
        for name in run.due():
            node = run.project.nodes[name]
            if isinstance(node, Step):
                state = compute(name, node, run.project.store, run.inputs(name), return_state=True)
            else:
                state = ingest(name, run.project, run.state, return_state=True)
            run.finish(name, _outcome(state))
        report = publish(run)
    if report.failures:
        raise RunFailedError(report)
    return report


def _outcome(state: State[VersionId]) -> VersionId | BaseException:
    return state.result(raise_on_failure=False)
