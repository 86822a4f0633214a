"""A file loaded with no project, by the same code as in a pipeline."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from lodeflow.config.sources import SOURCE_KINDS, Reading, Source
from lodeflow.errors import ConfigError, suggest
from lodeflow.ingest import inbox
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.guess import guess_source
from lodeflow.ingest.load import load
from lodeflow.ingest.merge import ReusedIdsError
from lodeflow.store.store import Store
from lodeflow.store.version import Version


class Loaded(NamedTuple):
    source: Source
    version: Version
    delivery: Delivery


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
    reading = Reading.checked(**{k: v for k, v in settings.items() if k in Reading.model_fields})
    values = {"path": path, **guess_source(found[0], reading, kind, columns), **settings}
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

        try:
            result = attempt(values)
        except ReusedIdsError as error:
            if "basket" in columns:
                raise
            result = attempt(
                values | {"columns": values["columns"] | {"basket": error.better_basket}}
            )
        yield result
