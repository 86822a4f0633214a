"""A file loaded with no project, by the same code as in a pipeline."""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from lodeflow.config.sources import SOURCE_KINDS, ItemChoice, Reading, Source
from lodeflow.errors import ConfigError, InputError, suggest
from lodeflow.ingest import inbox
from lodeflow.ingest.basket_ids import OR_ELSE, BasketIdError
from lodeflow.ingest.cells import staging_database
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.guess import TILL, guess_source, plain_name
from lodeflow.ingest.load import load
from lodeflow.ingest.text import File
from lodeflow.store.database import Database, identifier
from lodeflow.store.store import Store
from lodeflow.store.version import Version

BASKET_GUESSES = 5  # as found; with the date, its day alone, the tills, and the customer
LEAST_SHARED_IDS = 100  # fewer values that repeat are categories
MAY_BE_A_FEATURE = ("visit", "session", "sequence", "case", "device", "card", "account")
OPTIONS = "|".join([*Reading.model_fields, *ItemChoice.model_fields, "basket", "kind"])
SETTING = re.compile(rf"`({OPTIONS})(?:: \[?([^`]*?)\]?)?`")


class Loaded(NamedTuple):
    source: Source
    version: Version
    delivery: Delivery


Attempt = Callable[..., Loaded]  # loads the file with some of its settings changed


def with_options(message: str) -> str:
    """A message about reading, with options in place of the settings of `lodeflow.yaml`."""

    def option(setting: re.Match[str]) -> str:
        name = f"--{setting[1].replace('_', '-')}"
        values = setting[2].split(", ") if setting[2] else []
        return " ".join(f"{name} {shlex.quote(value)}" for value in values) or name

    return SETTING.sub(option, message.replace(f" {OR_ELSE}", ""))


@contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(with_options(str(error))) from None


@_naming_options()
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
    with _naming_options():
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
        with _naming_options():
            if "basket" in guessed:
                result = _with_whole_basket_id(attempt, values["columns"])
            elif "entity" in guessed and values["kind"] == "table":
                result = _with_entity_if_ids(attempt)
            else:
                result = attempt()
        yield result


def _usual(files: list[File]) -> File:
    """The first of the commonest type, so that a README among pictures misleads nobody."""
    suffix = mode(file.suffix for file in files)
    return next(file for file in files if file.suffix == suffix)


def _with_whole_basket_id(attempt: Attempt, columns: dict[str, Any]) -> Loaded:
    """Add columns to a guessed basket id until it tells the baskets apart."""
    cause = "The basket ids are used again."
    for _ in range(BASKET_GUESSES):
        try:
            found = attempt(columns=columns)
            if not (tills := _tills_that_share_ids(found)):
                return found
            better = [*tills, *columns["basket"]]
        except BasketIdError as error:
            cause, better = error.cause, error.better
            if error.adds_customer:
                found = attempt(columns=columns, check_baskets=False)
                if tills := _tills_that_share_ids(found):
                    better = [*tills, *columns["basket"]]
                elif _has_guests(found):  # whose lines would be rejected for a blank id
                    break
        columns = columns | {"basket": better}
    raise InputError(f"{cause} Name the columns that tell baskets apart, each with --basket.")


def _tills_that_share_ids(found: Loaded) -> list[str]:
    """The columns for stores and tills under whose values one basket id turns up again."""
    extras = found.version.manifest.details["extras"]
    tills = [stored for stored, name in extras.items() if TILL.fullmatch(plain_name(name))]
    lines = f"FROM ({found.version.sql('lines')}) WHERE fate IS NULL"
    needed: list[str] = []
    with Database() as database:
        # "Pos" may instead number a receipt's lines. It then leaves each alone, once tills are in.
        for till in sorted(tills, key=lambda stored: stored.startswith("x_pos")):
            id = ", ".join(["basket", *map(identifier, needed)])
            ((before, after, rows),) = database.rows(
                f"SELECT count(DISTINCT ({id})), count(DISTINCT ({id}, {identifier(till)})), "
                f"count(*) {lines} AND trim({identifier(till)}) <> ''"
            )
            if before < after < rows:
                needed.append(till)
    return [extras[stored] for stored in needed]


def _has_guests(found: Loaded) -> bool:
    guests = f"FROM ({found.version.sql('lines')}) WHERE fate IS NULL AND customer IS NULL LIMIT 1"
    with Database() as database:
        return bool(database.rows(guests))


def _with_entity_if_ids(attempt: Attempt) -> Loaded:
    """Keep a table's guessed entity only if its values bear its name out."""
    with suppress(InputError):  # one that the guess did not cause comes again
        if _has_ids(found := attempt()):
            return found
    return attempt(columns=None)


def _has_ids(found: Loaded) -> bool:
    (name,) = found.source.roles["entity"]
    id = identifier(name)
    with staging_database() as database:
        ((rows, distinct, has_others),) = database.rows(
            f"SELECT count(*), count(DISTINCT {id}), bool_or(is_missing({id}) OR "
            rf"regexp_full_match({id}, '-?\d+[.,]\d+')) FROM ({found.version.sql()})"
        )
    has_blanks = found.version.frame("rejects")["reason"].str.ends_with("it is blank").any()
    may_repeat = distinct >= LEAST_SHARED_IDS and plain_name(name) not in MAY_BE_A_FEATURE
    return not (has_blanks or has_others) and (distinct == rows or may_repeat)
