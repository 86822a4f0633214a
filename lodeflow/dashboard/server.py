"""Serving the dashboard, to this machine only unless told otherwise, and calling no other."""

import ipaddress
import socket
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.web.bootstrap import load_config_options

from lodeflow.dashboard.app import show_project
from lodeflow.errors import ConfigError
from lodeflow.plots import style

USUAL_PORT = 8501
# These overrule Streamlit's own files and variables, so no setting meant for another app applies.
OPTIONS = {
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorLinks": "false",
    "global.developmentMode": False,
    "runner.postScriptGC": False,
    "server.baseUrlPath": "",
    "server.enableAgentApi": False,
    "server.enableStaticServing": False,
    "server.fileWatcherType": "none",
    "server.headless": True,  # or Streamlit asks for an email address, and writes to ~
    "theme.base": "light",
    "theme.font": "sans-serif",
    "theme.primaryColor": style.ACCENT,
    "theme.linkColor": style.ACCENT,
    "theme.textColor": style.INK,
    "theme.backgroundColor": "#f7f8fa",
    "theme.secondaryBackgroundColor": style.WHITE,
    "theme.borderColor": "#d9dfe5",
    "theme.showWidgetBorder": True,
}
# The browser itself then refuses to fetch from, or send to, any other host.
CONTENT_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"
)


class Gate:
    """Turns away other sites' pages.

    Streamlit would let any page on localhost in, and judge the rest by asking a public service for
    this machine's address. A loopback server also refuses foreign host names, or a site could point
    its own name at this machine and read the results.
    """

    def __init__(self, app: ASGIApp, is_private: bool) -> None:
        self._app, self._is_private = app, is_private

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = CONTENT_POLICY
            await send(message)

        if scope["type"] == "lifespan" or self._admits(Headers(scope=scope)):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            refusal = "Open the dashboard at the address that `lodeflow dashboard` printed."
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    def _admits(self, headers: Headers) -> bool:
        host = headers.get("host", "")
        try:
            name, origin = (
                urlsplit(f"//{host}").hostname,
                urlsplit(headers.get("origin", f"//{host}")),
            )
        except ValueError:
            return False
        return origin.netloc == host and (not self._is_private or is_loopback(name or ""))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def serve(folder: Path, host: str, port: int | None, announce: Callable[[str], object]) -> None:
    """Run until interrupted. `announce` gets the address once it takes connections."""
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        load_config_options(OPTIONS | {"server.address": address, "server.port": port})
        app = st.App(
            partial(show_project, folder), middleware=[Middleware(Gate, is_loopback(address))]
        )
        name = "localhost" if ipaddress.ip_address(address).is_unspecified else host
        announce(f"http://{f'[{name}]' if ':' in name else name}:{port}")
        settings = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(settings).run([listener])


def _listen(host: str, port: int | None) -> socket.socket:
    """Without a port, the usual one or else any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise ConfigError(
            f"The dashboard cannot listen on {host}, port {port}: {error.strerror}. "
            "Try another --host or --port."
        ) from None
