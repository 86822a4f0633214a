"""Prefect's API on an inherited socket, until its parent closes standard input, or dies."""

import socket
import sys
from threading import Thread

from lodeflow.startup import spare_the_collector

CONNECTIONS_CLOSE_SECONDS = 3


def serve(listener: socket.socket, *, lasting: bool) -> None:
    """Only a `lasting` server has the scheduler and the UI."""
    spare_the_collector()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=not lasting, final=True)
    config = uvicorn.Config(
        app, log_level="error", lifespan="on", timeout_graceful_shutdown=CONNECTIONS_CLOSE_SECONDS
    )
    server = uvicorn.Server(config)

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    Thread(target=stop_with_parent, daemon=True).start()
    server.run([listener])


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), lasting="lasting" in sys.argv)
