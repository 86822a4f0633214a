"""The flow that looks after a project's store."""

from prefect import flow

from lodeflow.alerts import alerting
from lodeflow.project import Project
from lodeflow.tasks.reporting import warn
from lodeflow.tasks.upkeep import collect_garbage, verify


@flow(name="lodeflow-housekeeping", persist_result=False)
def housekeeping(project: str) -> None:
    """Verify the stored files and, if all are sound, let go of old versions."""
    opened = Project(project)
    with alerting(opened, warn):
        opened.check(files=False)
        verify(opened)
        collect_garbage(opened)
