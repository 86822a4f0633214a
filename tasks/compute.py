"""The task that runs a step of any kind: it mines, segments, trains or scores."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from lodeflow.config.steps import Step
from lodeflow.plan import fingerprint
from lodeflow.steps.job import Job
from lodeflow.store.records import VersionId
from lodeflow.store.store import Store
from lodeflow.tasks.reporting import report


@task(task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def compute(name: str, step: Step, store: Store, inputs: dict[str, VersionId]) -> VersionId:
    """Run a step on the given versions of its inputs and commit the result as a new version."""
    result = Job.in_store(store, name, step, inputs).run()
    version = store.commit(name, step, fingerprint(store, step, inputs), inputs, result)
    report(version)
    return version.id
