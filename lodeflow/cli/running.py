"""`lodeflow run`."""

import os
import shlex
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from lodeflow import rehearsal, resources, threads
from lodeflow.alerts import alerting
from lodeflow.cli.console import err, showing_progress, tell
from lodeflow.cli.summary import print_report
from lodeflow.config.steps import Step
from lodeflow.plan import make_plan
from lodeflow.project import Project, Request
from lodeflow.run import Report, RunFailedError, start_run
from lodeflow.steps.job import code_of
from lodeflow.store.catalog import blank_catalog


def run_project(folder: Path, request: Request | None = None, *, in_full: bool = False) -> int:
    """Run, print what came of it, and return the exit status."""
    project = Project(folder, request)
    with showing_progress(), resources.limited(project.settings, project.store.scratch):
        try:
            report = _without_work(project) or _with_prefect(project)
        except RunFailedError as error:
            report = error.report
    suffix = "" if project.folder == Path.cwd() else f" --project {shlex.quote(str(folder))}"
    print_report(project, report, suffix, in_full=in_full)
    return max((2 if failure.is_bad_input else 1 for failure in report.failures), default=0)


def _without_work(project: Project) -> Report | None:
    """Check, record and publish a run that has nothing to compute, without the cost of Prefect."""
    with alerting(project, _warn):
        with start_run(project) as run:
            if run.damaged or run.ready():
                return None
            report = run.publish()
        if report.failures:
            raise RunFailedError(report)
    return report


def _with_prefect(project: Project) -> Report:
    # Prefect's logs still reach its server. The terminal gets our own words.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with alerting(project, _warn), threads.helpers(1) as aside:
        aside.submit(blank_catalog)  # on the core that imports leave idle
        from lodeflow.flows import pipeline
        from lodeflow.flows.interruption import leaving_on_ctrl_c
        from lodeflow.flows.server import prefect_api

    request = project.request
    flows = {"ingest": pipeline.ingest, "score": pipeline.score}
    flow = flows[request.only] if request.only else partial(pipeline.pipeline, as_of=request.as_of)
    with threads.helpers(1) as aside, ExitStack() as stack:
        aside.submit(_load_code, project)  # while the server starts, and the sources load
        with alerting(project, _warn):  # the flow sees to its own failures
            stack.enter_context(prefect_api())
        stack.enter_context(rehearsal.on_call(map(project.node, project.in_order())))
        with leaving_on_ctrl_c(_say_farewell):
            return flow(str(project.folder), list(request.steps), skip_checks=request.skip_checks)


def _load_code(project: Project) -> None:
    """Import what the due steps need, unless they run elsewhere or the memory is needed first."""
    if project.settings.executor or resources.whole_budget() < resources.TIGHT_BUDGET:
        return
    with suppress(Exception):  # the run meets the same fault, and knows what to do about it
        for name, verdict in make_plan(project, project.store.state()).items():
            if isinstance(step := project.nodes[name], Step) and not verdict.version:
                code_of(step.kind)


def _warn(note: str) -> None:
    tell(note, "yellow")


def _say_farewell() -> None:
    err.show_cursor()
    tell("\nInterrupted. The published results stand, and the next run goes on from here.")
