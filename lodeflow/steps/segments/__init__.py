"""The `segments` step: groups of similar customers, or of the rows of any table."""

from lodeflow.steps.segments.step import assign, run

__all__ = ["assign", "run"]
