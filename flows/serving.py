"""Running a project on its `schedule:`, by Prefect's scheduler and runner."""

import asyncio
import re
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import resource_tracker
from threading import Event, Thread
from uuid import UUID

import httpx
import psutil
from prefect import get_client
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.schedules import Schedule as PrefectSchedule
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from lodeflow.config.operations import Schedule
from lodeflow.errors import ConfigError
from lodeflow.flows import pipeline
from lodeflow.flows.housekeeping import housekeeping
from lodeflow.flows.server import prefect_api
from lodeflow.operations.arrivals import Watcher
from lodeflow.project import Project
from lodeflow.store import files

HOUSEKEEPING_CRON = "0 5 * * 0"
POLL_SECONDS, LONGEST_PAUSE = 2, 60
WATCHING_SHARE = 0.05  # of the time, at most, for a source with very many files
STOP_SECONDS = 5


def serve(project: Project, port: int | None, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C or SIGTERM."""
    if not (schedule := project.settings.schedule):
        raise ConfigError(
            "lodeflow.yaml has no schedule. Add one, such as "
            '`schedule: {cron: "0 2 * * *", timezone: Europe/London}`.'
        )
    try:
        times = Cron(schedule.cron, timezone=schedule.timezone) if schedule.cron else None
    except ValueError:
        raise ConfigError(
            f'schedule.cron: "{schedule.cron}" is no cron line. Write one like "0 2 * * *".'
        ) from None
    with prefect_api(lasting=True, port=port):
        asyncio.run(_serve(project, schedule, times, announce))


async def _serve(
    project: Project,
    schedule: Schedule,
    times: PrefectSchedule | None,
    announce: Callable[[str], None],
) -> None:
    # Two projects on one server may have folders of the same name.
    name = re.sub(
        r"\W+", "-", f"{project.folder.name} {files.fingerprint(str(project.folder))[:6]}"
    )
    runner = Runner(name, POLL_SECONDS, limit=1)
    weekly = Cron(HOUSEKEEPING_CRON, timezone=schedule.timezone)
    plan = [(pipeline.pipeline, times), (pipeline.ingest, None), (pipeline.score, None)]
    deployments = [
        await runner.aadd_flow(
            flow,  # type: ignore[arg-type]
            schedules=[when] if when else [],
            paused=False,
            parameters={"project": str(project.folder)},
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        for flow, when in [*plan, (housekeeping, weekly)]
    ]
    _shield_runs_from_ctrl_c()
    server = psutil.Process().children()
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    polling = asyncio.create_task(runner.start())
    while not (runner.started or polling.done()):
        await asyncio.sleep(0.05)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN:  # nohup
            loop.add_signal_handler(number, stop.set)
    announce(_welcome(project, schedule))
    duties = [polling, asyncio.create_task(stop.wait())]
    if schedule.on_arrival:
        duties.append(asyncio.create_task(_watch(project, deployments[0])))
    ended, _ = await asyncio.wait(duties, return_when=asyncio.FIRST_COMPLETED)
    for duty in duties[1:]:
        duty.cancel()
    loop.call_later(STOP_SECONDS, _kill_children, server)
    if runner.started:
        await runner.astop()
    await polling
    _kill_children(server)
    for duty in ended:
        duty.result()


async def _watch(project: Project, deployment: UUID) -> None:
    watcher, is_owed = Watcher(project.folder), False
    while True:
        began = time.process_time()
        is_owed |= await asyncio.to_thread(watcher.has_news)
        spent = time.process_time() - began
        if is_owed:
            with suppress(httpx.HTTPError):  # the server is away, and is asked again
                async with get_client() as client:
                    await client.create_flow_run_from_deployment(deployment)
                is_owed = False
        await asyncio.sleep(min(max(POLL_SECONDS, spent / WATCHING_SHARE), LONGEST_PAUSE))


def _shield_runs_from_ctrl_c() -> None:
    """Or a run would get it from the terminal, and be interrupted again by the runner's stop."""
    resource_tracker.ensure_running()  # starting it later would undo the mask
    Thread(target=Event().wait, daemon=True).start()  # so that this process still hears it
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # which children inherit


def _kill_children(spared: list[psutil.Process]) -> None:
    """A run's threads do not hear its cancellation, and the store is safe against a kill."""
    for child in psutil.Process().children(recursive=True):
        if child not in spared:
            with suppress(psutil.NoSuchProcess):
                child.kill()


def _welcome(project: Project, schedule: Schedule) -> str:
    whens = [f'at "{schedule.cron}" ({schedule.timezone})'] * bool(schedule.cron)
    whens += ["when files arrive"] * schedule.on_arrival
    address = httpx.URL(get_current_settings().ui_url or "").copy_with(userinfo=b"")
    return (
        f"{project.folder.name} runs {' and '.join(whens)}.\nPrefect is at {address}\nCtrl-C stops."
    )
