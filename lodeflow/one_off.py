"""A file loaded with no project, by the same code as in a pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from typing import Any

from lodeflow.config.sources import SOURCE_KINDS, Reading
from lodeflow.errors import ConfigError, suggest
from lodeflow.ingest import inbox
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.guess import guess_source
from lodeflow.ingest.load import load
from lodeflow.ingest.option_names import naming_options, with_options
from lodeflow.ingest.second_guess import Loaded, with_entity_if_ids, with_whole_basket_id
from lodeflow.ingest.text import File
from lodeflow.store.store import Store


@naming_options()
def guess_kind(path: str, settings: dict[str, Any]) -> str | None:
    """The kind of source that a file, folder or glob looks like, if there is any such file."""
    found = inbox.find_files(Path.cwd(), path)
    return (
        guess_source(_usual(found), Reading.among(settings, {}), None, {})["kind"]
        if found
        else None
    )


@contextmanager
def loaded(
    path: str, kind: str | None, columns: dict[str, Any], settings: dict[str, Any]
) -> Iterator[Loaded]:
    """Load a file, folder or glob into a temporary store, guessing what is not given."""
    here = Path.cwd()
    if kind and kind not in SOURCE_KINDS:
        raise ConfigError(f'There is no kind "{kind}". {suggest(kind, SOURCE_KINDS)}')
    if not (found := inbox.find_files(here, path)):
        raise ConfigError(inbox.no_file_message(here, path))
    reading = Reading.among(settings, {})
    with naming_options():
        values = {"path": path, **guess_source(_usual(found), reading, kind, columns), **settings}
    if values["kind"] == "table":
        values = {k: v for k, v in values.items() if k in SOURCE_KINDS["table"].model_fields}

    with TemporaryDirectory(prefix="lodeflow-") as folder:
        store = Store(Path(folder))
        checksums = inbox.Checksums(store.root / "checksums.json")

        def attempt(**changes: Any) -> Loaded:
            source = SOURCE_KINDS[values["kind"]].checked(**values | changes)
            delivery = Delivery(here, store, "file", source, None, checksums, keeps_originals=False)
            if problems := delivery.problems():
                raise ConfigError(*(with_options(p.removeprefix("path: ")) for p in problems))
            return Loaded(source, load(delivery), delivery)

        guessed = set(values.get("columns") or ()) - set(columns)
        with naming_options():
            if "basket" in guessed:
                result = with_whole_basket_id(attempt, values["columns"])
            elif "entity" in guessed and values["kind"] == "table":
                result = with_entity_if_ids(attempt)
            else:
                result = attempt()
        yield result


def _usual(files: list[File]) -> File:
    """The first of the commonest type, so that a README among pictures misleads nobody."""
    suffix = mode(file.suffix for file in files)
    return next(file for file in files if file.suffix == suffix)
