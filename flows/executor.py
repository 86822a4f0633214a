"""Where a run's tasks run: on threads of the flow's process, or on Dask workers."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prefect.settings import get_current_settings
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from lodeflow import __version__, progress, resources, threads
from lodeflow.config.resources import Executor, Resources
from lodeflow.errors import ConfigError, LodeflowError
from lodeflow.store import files

if TYPE_CHECKING:
    from distributed import Client, LocalCluster

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
STARTING = "Starting Dask"
# By the name of Dask's error, since Dask may not be installed.
LOSSES = {
    "KilledWorker": "Several Dask workers in turn died at this work. Their logs say why. If it "
    "was for memory, set a `memory_limit` below what each worker has.",
    "FutureCancelledError": "The Dask scheduler went away, or cancelled the work. Run again when "
    "the cluster is back.",
}
# A local cluster has no dashboard to show these samples, and taking them costs the workers' cores.
UNWATCHED = {
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


class ClusterError(LodeflowError):
    """A cluster that cannot do the run's work."""


@contextmanager
def task_runner(settings: Resources, scratch: Path) -> Iterator[TaskRunner[Any]]:
    """A started runner. `scratch` is the store's, and the caller holds the store's lock."""
    if settings.executor is None:
        with ThreadPoolTaskRunner[Any](threads.thread_count()) as runner:
            yield runner
        return
    if not (find_spec("distributed") and find_spec("prefect_dask")):
        raise ConfigError(
            'executor: it needs the dask extra: `pip install ".[dask]"` in a clone of Lodeflow.'
        )
    from prefect_dask.task_runners import DaskTaskRunner

    progress.listener().begin(STARTING)
    with ExitStack() as stack:
        address, security = settings.executor.address, None
        if not address:
            cluster = stack.enter_context(local_cluster(settings))
            address, security = cluster.scheduler_address, cluster.security
        with _connected(address, security) as client:
            check_workers(client, settings.executor, scratch)
        progress.listener().end(STARTING, "done")
        yield stack.enter_context(
            DaskTaskRunner(address=address, client_kwargs={"security": security})
        )


def explained(error: BaseException) -> BaseException:
    """A task's error, in our words if the cluster was the cause."""
    loss = LOSSES.get(type(error).__name__)
    return ClusterError(loss) if loss else error


def check_workers(client: "Client", executor: Executor, scratch: Path) -> None:
    """Raise an error that names each worker that could not do the work, and why."""

    # Nested, so that it is sent whole, and runs on a worker that has no Lodeflow.
    def examine(marker: str, version: str, api: str | None) -> str | None:
        from importlib import import_module
        from pathlib import Path
        from uuid import uuid4

        try:
            theirs = import_module("lodeflow").__version__
        except ImportError:
            return "has no Lodeflow installed"
        if theirs != version:
            return f"has Lodeflow {theirs}, and this is {version}"
        data = Path(marker).parents[1]
        try:
            Path(marker, uuid4().hex).touch()
        except OSError as error:
            return f"cannot {'write to' if isinstance(error, PermissionError) else 'see'} {data}"
        httpx = import_module("httpx")
        try:
            if api:
                httpx.get(f"{api}/health", timeout=10)
        except httpx.HTTPError:
            return "cannot reach Prefect's server: set PREFECT_API_URL to one that all can reach"
        return None

    try:
        client.wait_for_workers(executor.workers or 1, WORKER_SECONDS)
    except TimeoutError:
        raise ClusterError(
            f"executor: the Dask scheduler has had no worker for {WORKER_SECONDS} seconds. "
            "Start some with `dask worker ADDRESS`."
        ) from None
    with files.draft(scratch) as marker:
        verdicts = client.run(examine, str(marker), __version__, get_current_settings().api.url)
    if unfit := [f"  {worker} {why}." for worker, why in sorted(verdicts.items()) if why]:
        title = "executor: nothing was run, because of these Dask workers. Mend or stop them:"
        raise ClusterError("\n".join([title, *unfit]))


@contextmanager
def _connected(address: str, security: Any) -> Iterator["Client"]:
    from distributed import Client

    try:
        client = Client(  # type: ignore[no-untyped-call]
            address, timeout=CONNECT_SECONDS, set_as_default=False, security=security
        )
    except (OSError, ValueError):
        raise ClusterError(f"executor: no Dask scheduler answers at {address}.") from None
    with client:
        yield client


@contextmanager
def local_cluster(settings: Resources) -> Iterator["LocalCluster"]:
    import dask
    from distributed import LocalCluster

    assert settings.executor
    assert settings.executor.workers
    resources.worker_budget(settings)
    each = max(1, (settings.threads or threads.limit()) // settings.executor.workers)
    with (
        dask.config.set(UNWATCHED),
        LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=settings.executor.workers,
            threads_per_worker=each,
            host="127.0.0.1",
            security=True,  # throwaway TLS keys, or any user of the machine could run code as ours
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,  # the steps keep to their budget, and Dask would kill them by its own
            silence_logs=logging.CRITICAL,
            env=dict.fromkeys(threads.VARIABLES, str(each)),
        ) as cluster,
    ):
        yield cluster
