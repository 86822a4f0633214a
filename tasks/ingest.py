"""The task that loads a source."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from lodeflow.ingest.load import load
from lodeflow.project import Project
from lodeflow.store.records import State, VersionId
from lodeflow.tasks.reporting import report


@task(task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def ingest(name: str, project: Project, state: State) -> VersionId:
    """Load a source's new files and commit them as a new version."""
    version = load(project.delivery(name, state))
    report(version)
    return version.id
