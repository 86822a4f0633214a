"""A Prefect server for the length of one command, unless the user has named their own.

Prefect can start one by itself, but that one outlives a killed run, gives up on a slow first start,
races another run to migrate its database, and stops before it has recorded the last tasks.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

import httpx
from filelock import FileLock
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import (
    PREFECT_API_URL,
    PREFECT_UI_URL,
    get_current_settings,
    temporary_settings,
)

from lodeflow import progress
from lodeflow.errors import LodeflowError

USUAL_PORT = 4200
START_SECONDS = 300
STOP_SECONDS = 20
STARTING = "Starting Prefect"

_passing_urls: set[str] = set()


def is_lasting() -> bool:
    """Whether the server in use will still be there after the run."""
    return get_current_settings().api.url not in _passing_urls


@contextmanager
def prefect_api(*, lasting: bool = False, port: int | None = None) -> Iterator[None]:
    """Make sure that flows inside the block have a server; a `lasting` one has a UI too."""
    if url := get_current_settings().api.url:
        with get_client(sync_client=True) as client:
            if error := client.api_healthcheck():
                raise LodeflowError(
                    f"The Prefect server at {httpx.URL(url).copy_with(userinfo=b'')} does not "
                    f"answer ({error}). Start it, or unset PREFECT_API_URL to use the embedded one."
                )
        yield
        return
    with embedded_server(lasting=lasting, port=port) as url, ExitStack() as stack:
        ui = url.removesuffix("/api")
        stack.enter_context(temporary_settings({PREFECT_API_URL: url, PREFECT_UI_URL: ui}))
        if not lasting:
            _passing_urls.add(url)
        try:
            yield
        finally:
            EventsWorker.drain_all()
            APILogWorker.drain_all()


@contextmanager
def embedded_server(*, lasting: bool = False, port: int | None = None) -> Iterator[str]:
    """Serve on loopback, from the database in Prefect's home. Yields the API's URL."""
    home = Path(get_current_settings().home)
    home.mkdir(parents=True, exist_ok=True)
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), "127.0.0.1"]))
    progress.listener().begin(STARTING)
    with TemporaryFile("w+") as log, FileLock(home / "lodeflow.lock") as migrating:
        with _listening(lasting, port) as listener:
            origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
            url = f"{origin}/api"
            settings = {
                "PREFECT_SERVER_UI_API_URL": "/api",
                "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),  # not in site-packages
                # By default any page open in the user's browser could call it.
                "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": origin,
            }
            server = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    "lodeflow.flows.server_process",
                    str(listener.fileno()),
                    *["lasting"] * lasting,
                ],
                env=settings | os.environ,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # so that it lives to record a run that Ctrl-C ends
            )
        try:
            try:
                # The socket listens already, so this waits until the server is ready or dead.
                httpx.get(f"{url}/health", timeout=START_SECONDS).raise_for_status()
            except httpx.HTTPError:
                log.seek(0)
                cause = "".join(log.readlines()[-5:])
                raise LodeflowError(
                    f"Prefect's server did not start from {home}:\n{cause}"
                ) from None
            migrating.release()
            progress.listener().end(STARTING, "done")
            yield url
        finally:
            try:
                server.communicate(timeout=STOP_SECONDS)  # closing its input stops it
            except subprocess.TimeoutExpired:
                server.kill()
                server.wait()


def _listening(lasting: bool, port: int | None) -> socket.socket:
    if port is None:
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", USUAL_PORT if lasting else 0))
    try:
        return socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        raise LodeflowError(f"Port {port} cannot be used ({error}). Name another.") from None
