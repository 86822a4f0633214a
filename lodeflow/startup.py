"""Starting and ending a process of our own quickly. A library's host keeps its own settings."""

import atexit
import gc

ALLOCATIONS_BETWEEN_COLLECTIONS = 10_000


def spare_the_collector() -> None:
    """The libraries load a million objects, which Python would search often, and again at exit."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
