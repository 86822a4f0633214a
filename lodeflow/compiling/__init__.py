"""How kernels are declared and compiled: quickly, once per installation, and saying so."""

from lodeflow.compiling.allocation import empty, zeros
from lodeflow.compiling.helpers import inner, outlined
from lodeflow.compiling.kernels import allocating, announcer, lean, summing

__all__ = ["allocating", "announcer", "empty", "inner", "lean", "outlined", "summing", "zeros"]
