"""The tasks of housekeeping."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from lodeflow.errors import LodeflowError
from lodeflow.operations import upkeep
from lodeflow.project import Project
from lodeflow.tasks.reporting import show


@task(task_run_name="verify", cache_policy=NO_CACHE, persist_result=False)
def verify(project: Project) -> None:
    """Check every checksum, and fail if a file is damaged."""
    found = upkeep.verify(project.store)
    sentences = found.in_words(project.folder)
    show(f"{project.folder.name}-verify", sentences)
    if found.damaged:
        raise LodeflowError(" ".join(sentences))


@task(task_run_name="gc", cache_policy=NO_CACHE, persist_result=False)
def collect_garbage(project: Project) -> None:
    """Apply the project's retention rule. With none, nothing is let go unasked."""
    rule = project.settings.retention
    said = upkeep.collect_garbage(project.store, rule) if rule else ["There is no `retention:`."]
    show(f"{project.folder.name}-gc", said)
