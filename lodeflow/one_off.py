"""A file loaded with no project, by the same code as in a pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from lodeflow.config.sources import SOURCE_KINDS, Reading, Source
from lodeflow.errors import ConfigError, suggest
from lodeflow.ingest import inbox
from lodeflow.ingest.basket_ids import BasketIdError
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.grid import key
from lodeflow.ingest.guess import STORE, guess_source
from lodeflow.ingest.load import load
from lodeflow.ingest.text import File
from lodeflow.store.database import Database, identifier
from lodeflow.store.store import Store
from lodeflow.store.version import Version

BASKET_GUESSES = 3  # adding the date, the date without its time of day, and the customer


class Loaded(NamedTuple):
    source: Source
    version: Version
    delivery: Delivery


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
    values = {"path": path, **guess_source(_usual(found), reading, kind, columns), **settings}
    if values["kind"] == "table":
        values = {k: v for k, v in values.items() if k in SOURCE_KINDS["table"].model_fields}

    with TemporaryDirectory(prefix="lodeflow-") as folder:
        store = Store(Path(folder))
        checksums = inbox.Checksums(store.root / "checksums.json")

        def attempt(values: dict[str, Any]) -> Loaded:
            source = SOURCE_KINDS[values["kind"]].checked(**values)
            delivery = Delivery(here, store, "file", source, None, checksums, keeps_originals=False)
            if problems := delivery.problems():
                raise ConfigError(*(problem.removeprefix("path: ") for problem in problems))
            return Loaded(source, load(delivery), delivery)

        def with_basket(names: list[str]) -> dict[str, Any]:
            return values | {"columns": values["columns"] | {"basket": names}}

        for tries_left in range(BASKET_GUESSES, -1, -1):
            try:
                result = attempt(values)
                break
            except BasketIdError as error:
                if "basket" in columns or not tries_left:
                    raise
                values = with_basket(error.better)
        if "basket" not in columns and (store_column := _store_that_shares_ids(result)):
            result = attempt(with_basket([store_column, *values["columns"]["basket"]]))
        yield result


def _usual(files: list[File]) -> File:
    """The first of the commonest type, so that a README among pictures misleads nobody."""
    suffix = mode(file.suffix for file in files)
    return next(file for file in files if file.suffix == suffix)


def _store_that_shares_ids(found: Loaded) -> str | None:
    """A column for the store or till, if a basket id turns up under several of its values."""
    extras = (
        found.version.manifest.details.get("extras", {})
        if found.source.kind == "transactions"
        else {}
    )
    with Database() as database:
        for stored, name in extras.items():
            if STORE.fullmatch(key(name)):
                lines = found.version.sql("lines")
                shared = (
                    f"SELECT 1 FROM ({lines}) WHERE fate IS NULL GROUP BY basket HAVING "
                    f"count(DISTINCT {identifier(stored)}) > 1"
                )
                if database.rows(f"{shared} LIMIT 1"):
                    return str(name)
    return None
