"""`lodeflow run`."""

import os
import shlex
from pathlib import Path

from lodeflow.cli.console import showing_progress
from lodeflow.cli.summary import print_report
from lodeflow.plan import make_plan
from lodeflow.project import Project
from lodeflow.run import Report, RunFailedError, start_run


def run_project(folder: Path, steps: list[str], *, in_full: bool = False) -> int:
    """Run, print what came of it, and return the exit status."""
    project = Project(folder, steps)
    with showing_progress():
        report = _without_work(project) or _with_prefect(project)
    suffix = "" if project.folder == Path.cwd() else f" --project {shlex.quote(str(folder))}"
    print_report(project, report, suffix, in_full=in_full)
    return max((2 if failure.is_bad_input else 1 for failure in report.failures), default=0)


def _without_work(project: Project) -> Report | None:
    """Record and publish a run that has nothing to compute, without the cost of Prefect."""
    with start_run(project) as run:
        if any(verdict.reason for verdict in make_plan(project, run.state).values()):
            return None
        return None if any(run.due()) else run.publish()


def _with_prefect(project: Project) -> Report:
    # Prefect's logs still reach its server. The terminal gets our own words.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    from lodeflow.flows.pipeline import pipeline
    from lodeflow.flows.server import prefect_api

    with prefect_api():
        try:
            return pipeline(str(project.folder), project.targets)
        except RunFailedError as error:
            return error.report
