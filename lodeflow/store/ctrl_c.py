"""Hearing Ctrl-C while DuckDB waits for one long task, and so lets no handler of Python's run."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Thread, current_thread, main_thread

NOBODY = -1


@contextmanager
def on_ctrl_c(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` from another thread, unless the program deals with signals itself."""
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not (is_ours and current_thread() is main_thread()):
        yield
        return
    heard, told = socket.socketpair()
    told.setblocking(False)

    def listen() -> None:
        with heard:
            while numbers := heard.recv(64):
                if signal.SIGINT in numbers:
                    stop()

    with ExitStack() as undo:  # from the last, so that no signal is written to a closed socket
        (listener := Thread(target=listen, daemon=True)).start()
        undo.callback(listener.join)
        undo.enter_context(told)
        undo.callback(signal.set_wakeup_fd, other := signal.set_wakeup_fd(told.fileno()))
        if other != NOBODY:
            signal.set_wakeup_fd(other)
        yield
