"""Kernels: functions that Python calls, compiled on first use and kept on disk."""

# mypy: allow-untyped-calls

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys
from xxhash import xxh32_hexdigest

from lodeflow import rehearsal
from lodeflow.compiling.pipeline import KernelCompiler

F = TypeVar("F", bound=Callable[..., Any])

ONCE = "Lodeflow is compiling for this processor. Each piece is compiled once per installation."
EVERY_TIME = "Lodeflow is compiling, and has nowhere to keep the result. Set NUMBA_CACHE_DIR."
KERNEL_IMPORT = re.compile(rb"^from (numba|lodeflow\.(compiling|lanes))", re.MULTILINE)
# Numba compiles its own `min`, `int` and so on again for each set of options, so few vary.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def lean(kernel: F) -> F:
    """Compile a kernel that allocates nothing, and so need not count references in its loops."""
    return _compiled(kernel, _nrt=False)


def summing(kernel: F) -> F:
    """Like `lean`, with the freedom to reorder sums, which lets them run in vectors."""
    return _compiled(kernel, _nrt=False, fastmath={"reassoc", "contract"})


def allocating(kernel: F) -> F:
    """Compile a kernel that makes or returns arrays. That takes half as long again as `lean`."""
    return _compiled(kernel)


class _Announcer(event.Listener):
    words: str | None = ONCE

    def on_start(self, compilation: Any) -> None:
        if self.words and compilation.data["dispatcher"].__module__.startswith("lodeflow"):
            words, self.words = self.words, None
            print(words, file=sys.stderr)
            if words == ONCE:
                rehearsal.begin()

    def on_end(self, compilation: Any) -> None:
        pass


announcer = _Announcer()
event.register("numba:compile", announcer)


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Machine code needs only the runtime. Numba would also load its compiler, for 0.4 s."""
        rtsys.initialize(context)
        found = self._load_overload(signature, context)
        # Two processes that save at the same moment can leave one's code under the other's name.
        return found if found and found.signature.args == tuple(signature) else None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next process its time
            super().save_overload(signature, result)


def _compiled(function: F, **options: Any) -> F:
    # Numba names its cache files after the function, and reads an old one's argument types
    # before it sees that they are stale. After an upgrade those may not exist any more.
    function.__qualname__ += f"_{_stamp(Path(function.__code__.co_filename).parent)}"
    kernel: Any = njit(function, pipeline_class=KernelCompiler, **options, **OPTIONS)
    try:
        kernel._cache = _Cache(function)  # beside the source or, failing that, per user
    except RuntimeError:  # no folder is writable
        announcer.words = announcer.words and EVERY_TIME
    return cast("F", kernel)


@cache
def _stamp(package: Path) -> str:
    """It changes with any kernel that the package's can call. Numba looks at one file only."""
    here = Path(__file__).parent
    paths = [*sorted(here.glob("*.py")), here.with_name("lanes.py"), *sorted(package.glob("*.py"))]
    return xxh32_hexdigest(b"".join(filter(KERNEL_IMPORT.search, map(Path.read_bytes, paths))))
