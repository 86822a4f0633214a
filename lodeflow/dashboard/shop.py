"""The project behind the pages, kept in step with its runs."""

from functools import lru_cache
from pathlib import Path
from time import monotonic

from lodeflow.config.location import FILE_NAME
from lodeflow.errors import LodeflowError
from lodeflow.plots.pipeline import Standing, standings
from lodeflow.plots.results import Results
from lodeflow.store.store import Store

SECONDS_BETWEEN_LOOKS = 30  # at the inbox, for new files
Stamp = tuple[tuple[int, int] | None, ...]


def stamp(folder: Path) -> Stamp:
    """Changes with each publication, and each edit of the settings."""
    paths = (Store.of_project(folder).state_path, folder / FILE_NAME)
    return tuple((p.stat().st_ino, p.stat().st_mtime_ns) if p.exists() else None for p in paths)


@lru_cache(1)
def results_at(folder: Path, _: Stamp) -> Results:
    return Results(folder)


def steps(results: Results) -> tuple[list[Standing], str | None]:
    """Where the steps stand, or else the mistake that keeps them from being read."""
    return _steps(results, monotonic() // SECONDS_BETWEEN_LOOKS)


@lru_cache(1)
def _steps(results: Results, _: float) -> tuple[list[Standing], str | None]:
    try:
        return standings(results), None
    except (LodeflowError, OSError) as mistake:
        return [], str(mistake)
