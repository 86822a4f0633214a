"""Importing while other threads may be at it.

Two threads that load modules which import each other can each be given one that is half made, or
an ImportError. So code that a step may reach imports its libraries `with importing.alone`.
"""

from threading import RLock

alone = RLock()
