"""How kernels are compiled: once per installation, and with a word to whoever waits for it."""

import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from xxhash import xxh32_hexdigest

F = TypeVar("F", bound=Callable[..., Any])

ONCE = "Lodeflow is compiling for this processor. That happens once per installation."
EVERY_TIME = "Lodeflow is compiling, and has nowhere to keep the result. Set NUMBA_CACHE_DIR."
KERNEL_IMPORT = re.compile(rb"^from (numba|lodeflow.*(compiling|lanes))", re.MULTILINE)


class _Announcer(event.Listener):
    words: str | None = ONCE

    def on_start(self, compilation: Any) -> None:
        if self.words and compilation.data["dispatcher"].__module__.startswith("lodeflow"):
            words, self.words = self.words, None
            print(words, file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


announcer = _Announcer()
event.register("numba:compile", announcer)


def compiled(**options: Any) -> Callable[[F], F]:
    """Like `njit`, without the GIL. Numba caches beside the source or, failing that, per user."""

    def compile_on_first_use(function: F) -> F:
        # Numba names its cache files after the function, and reads an old one's argument types
        # before it sees that they are stale. After an upgrade those may not exist any more.
        function.__qualname__ += f"_{_stamp(Path(function.__code__.co_filename).parent)}"
        try:
            return cast("F", njit(nogil=True, cache=True, **options)(function))
        except RuntimeError:  # no folder is writable
            announcer.words = announcer.words and EVERY_TIME
            return cast("F", njit(nogil=True, **options)(function))

    return compile_on_first_use


@cache
def _stamp(package: Path) -> str:
    """It changes with any kernel that the package's can call. Numba looks at one file only."""
    paths = [Path(__file__).with_name("lanes.py"), *sorted(package.glob("*.py"))]
    return xxh32_hexdigest(b"".join(filter(KERNEL_IMPORT.search, map(Path.read_bytes, paths))))
