"""A model outside any project: a copy of its version's folder."""

import re
import shutil
from itertools import count
from pathlib import Path
from typing import Any

from lodeflow.config.location import FILE_NAME
from lodeflow.config.models import MODEL_KINDS
from lodeflow.errors import ConfigError, InputError, suggest
from lodeflow.store import files
from lodeflow.store.documents import spare_of
from lodeflow.store.store import MANIFEST, Store
from lodeflow.store.version import Version

SUFFIX = ".model"


def choose(named: Path | None, source: str) -> Path:
    """Where to save. Only a model that the user names is ever replaced, and nothing else."""
    if named is None:
        stem = re.match(r"[\w-]*", Path(source).resolve().name)
        name = (stem and stem[0]) or "trained"
        folders = (Path(f"{name}{f'-{n}' * (n > 1)}{SUFFIX}") for n in count(1))
        return next(folder for folder in folders if not folder.exists())
    if not named.resolve().parent.is_dir():
        raise ConfigError(f"There is no folder {named.parent} to save {named.name} in.")
    if named.exists() and not _is_replaceable(named):
        raise ConfigError(f"{named} is there already, and is not just a saved model. Name another.")
    return named


def save(version: Version, folder: Path) -> None:
    folder = folder.resolve()
    with files.draft(folder.parent) as draft:
        shutil.copytree(version.root / version.id, draft / "new")
        if folder.exists():
            folder.rename(draft / "old")
        files.move_into_place(draft / "new", folder)


def find(model: str, project: Path) -> tuple[Version, dict[str, Any]]:
    """A saved model or a project's current one, and the settings of the input that it learned."""
    store = Store.of_project(project)
    if (Path(model) / MANIFEST).is_file():
        version = _open(Path(model))
    elif (project / FILE_NAME).exists():
        if model not in (current := store.state().current):
            raise ConfigError(
                f'There is no model folder or step "{model}". {suggest(model, current)}'
            )
        version = store.version(current[model])
    else:
        raise ConfigError(f"{model} is no model. Name a folder that `lodeflow train` saved.")
    manifest = version.manifest
    if manifest.kind not in MODEL_KINDS:
        raise ConfigError(f'"{model}" is of kind {manifest.kind}, and is no trained model.')
    for name, checksum in manifest.checksums.items():
        path = version.root / version.id / name
        if not name.endswith(".parquet") and not (
            path.is_file() and files.checksum(path) == checksum
        ):
            raise InputError(f"{path} is missing or damaged. Restore it, or train the model again.")
    return version, manifest.details["made_from"]


def _open(folder: Path) -> Version:
    folder = folder.resolve()
    return Store(folder.parent).version(folder.name)


def _is_replaceable(folder: Path) -> bool:
    """Empty, or a model that `train` saved, with nothing of the user's in it."""
    if not folder.is_dir() or folder.resolve() == Path.cwd():
        return False
    names = {path.name for path in folder.iterdir()}
    if MANIFEST not in names:
        return not names
    manifest = _open(folder).manifest
    is_a_projects = bool(manifest.fingerprint)
    others = names - {*manifest.checksums, MANIFEST, spare_of(Path(MANIFEST)).name}
    return not (is_a_projects or others)
