"""The tasks that begin and end a run. Only the flow's own process does them."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from lodeflow.run import Report, Run
from lodeflow.tasks.reporting import report_run, warn


@task(task_run_name="repair", cache_policy=NO_CACHE, persist_result=False)
def repair(run: Run) -> None:
    """Rebuild the stored files that are damaged."""
    run.repair()


@task(task_run_name="publish", cache_policy=NO_CACHE, persist_result=False)
def publish(run: Run) -> Report:
    """Make the run's versions current, and point the warehouse at them."""
    report = run.publish()
    report_run(run.project, report)
    for note in report.notes:
        warn(note)
    return report
