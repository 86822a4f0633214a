"""Which of Prefect's flow runs is which run of a project."""

from contextlib import suppress

import httpx
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from lodeflow.flows.server import is_lasting
from lodeflow.run import Run
from lodeflow.store.files import fingerprint

KILLED = "It was killed before it published. A later run has taken over."


def identify(run: Run) -> None:
    """Name the flow run after the run's number, and close any that was killed in its place."""
    run.record.prefect_url = flow_run.ui_url if is_lasting() else None
    folder, tags = run.project.folder, list(flow_run.tags)
    with suppress(httpx.HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
        # Only the lock's holder takes this tag. A path alone could be another machine's too.
        for last in run.project.store.runs(run.state, last=1):
            tags.append(f"after-{fingerprint(str(folder), str(last.started_at))[:12]}")
            rivals = {"tags": {"all_": tags[-1:]}, "state": {"type": {"any_": ["RUNNING"]}}}
            for killed in client.read_flow_runs(
                flow_run_filter=FlowRunFilter.model_validate(rivals)
            ):
                if str(killed.id) != flow_run.id:  # as it is when Prefect retries it
                    client.set_flow_run_state(killed.id, Crashed(message=KILLED), force=True)
        client.update_flow_run(flow_run.id, name=f"{folder.name}-{run.record.run}", tags=tags)
