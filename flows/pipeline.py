"""The flows that bring a project, or a part of it, up to date."""

from datetime import date
from typing import Any

from prefect import flow
from prefect.futures import PrefectFuture, as_completed
from prefect.task_runners import TaskRunner

from lodeflow.alerts import alerting
from lodeflow.flows.executor import explained, task_runner
from lodeflow.flows.identity import identify
from lodeflow.project import Project, Request, inputs_of
from lodeflow.run import Report, Run, RunFailedError, start_run
from lodeflow.store.records import VersionId
from lodeflow.tasks.publish import publish, repair
from lodeflow.tasks.reporting import warn
from lodeflow.tasks.work import task_for


@flow(name="lodeflow", persist_result=False)
def pipeline(
    project: str,
    steps: list[str] | None = None,
    as_of: date | None = None,
    skip_checks: bool = False,
) -> Report:
    """Bring a project, or some of its steps, up to date."""
    return _run(Project(project, Request(steps or (), None, as_of, skip_checks)))


@flow(name="lodeflow-ingest", persist_result=False)
def ingest(project: str, steps: list[str] | None = None, skip_checks: bool = False) -> Report:
    """Load and check the sources, and run no step."""
    return _run(Project(project, Request(steps or (), "ingest", None, skip_checks)))


@flow(name="lodeflow-score", persist_result=False)
def score(project: str, steps: list[str] | None = None, skip_checks: bool = False) -> Report:
    """Score the latest data by the current models, and train none."""
    return _run(Project(project, Request(steps or (), "score", None, skip_checks)))


def _run(project: Project) -> Report:
    with alerting(project, warn):
        with start_run(project) as run:
            identify(run)
            if run.damaged:
                repair(run)
            if run.ready():
                with task_runner(project.settings, project.store.scratch) as runner:
                    _work_through(run, runner)
            report = publish(run)
        if report.failures:
            raise RunFailedError(report)
    return report


def _work_through(run: Run, runner: TaskRunner[Any]) -> None:
    """Start each source and step when its inputs are there, and there is room."""
    started: dict[str, PrefectFuture[VersionId]] = {}
    running: dict[PrefectFuture[VersionId], str] = {}
    while (orders := run.ready()) or running:
        for order in filter(run.has_room_for, orders):
            run.begin(order)
            # They have ended, and are named only so that Prefect draws the graph.
            upstream = [started[name] for name in inputs_of(order.node).values() if name in started]
            task = task_for(order, run.project.settings.retry_after)
            started[order.name] = runner.submit(task, {"order": order}, wait_for=upstream)
            running[started[order.name]] = order.name
        ended = next(as_completed(list(running)))
        name = running.pop(ended)
        if isinstance(result := _result(ended), BaseException):
            del started[name]
            result = explained(result)
        run.finish(name, result)


def _result(future: PrefectFuture[VersionId]) -> VersionId | BaseException:
    try:
        return future.result(raise_on_failure=False)
    except Exception as error:  # Dask has lost the task's workers, or its scheduler
        return error
