"""Stopping a command at once. Tasks run on threads, which nothing can interrupt."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from prefect import get_client
from prefect.context import FlowRunContext
from prefect.states import Cancelled

SIGNALLED = 128  # the shell's status for a process that a signal ended, less the signal's number
ANSWER_SECONDS = 3


@contextmanager
def leaving_on_ctrl_c(farewell: Callable[[], None]) -> Iterator[None]:
    """End the process as a kill would, which the store survives, but tell Prefect first."""

    def leave(number: int, _: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        signal.alarm(ANSWER_SECONDS)
        with suppress(Exception):
            farewell()
            sys.stderr.flush()
            if (context := FlowRunContext.get()) and context.flow_run:
                with get_client(sync_client=True) as client:
                    client.set_flow_run_state(context.flow_run.id, Cancelled(), force=True)
        os._exit(SIGNALLED + number)

    before = signal.getsignal(signal.SIGINT)
    if before is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
