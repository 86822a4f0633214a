"""Where a project is."""

from os import PathLike
from pathlib import Path

from lodeflow.errors import ConfigError

FILE_NAME = "lodeflow.yaml"
DATA = "data"


def project_folder(folder: str | PathLike[str]) -> Path:
    """The absolute path of a folder that is a project."""
    path = Path(folder).expanduser().resolve()
    if (path / FILE_NAME).is_file():
        return path
    advice = (
        "Name the project's folder with --project, "
        "or start one with `lodeflow init FILE` or `lodeflow demo`."
    )
    if above := next((parent for parent in path.parents if (parent / FILE_NAME).is_file()), None):
        advice = f"The project's folder is {above}. Work there, or name it with --project."
    raise ConfigError(f"There is no {FILE_NAME} in {path}. {advice}")
