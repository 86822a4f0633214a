"""The task that ends a run."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from lodeflow.run import Report, Run
from lodeflow.tasks.reporting import warn


@task(task_run_name="publish", cache_policy=NO_CACHE, persist_result=False)
def publish(run: Run) -> Report:
    """Make the run's versions current, and point the warehouse at them."""
    report = run.publish()
    warn(report.notes)
    return report
