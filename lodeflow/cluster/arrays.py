"""Names that have moved."""

from lodeflow.arrays import Floats
from lodeflow.cluster import NOISE

__all__ = ["NOISE", "Floats"]
