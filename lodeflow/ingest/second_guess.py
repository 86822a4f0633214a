"""Holding guessed columns against the loaded rows, and trying better ones."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from lodeflow.config.sources import Source
from lodeflow.errors import InputError
from lodeflow.ingest.basket_ids import BasketIdError
from lodeflow.ingest.cells import staging_database
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.guess import TILL, plain_name
from lodeflow.store.database import Database, identifier, script
from lodeflow.store.version import Version

BASKET_GUESSES = 5  # as found; with the date, its day alone, the tills, and the customer
LEAST_SHARED_IDS = 100  # fewer values that repeat are categories
MAY_BE_A_FEATURE = ("visit", "session", "sequence", "case", "device", "card", "account")


class Loaded(NamedTuple):
    source: Source
    version: Version
    delivery: Delivery


Attempt = Callable[..., Loaded]  # loads the file with some of its settings changed


def with_whole_basket_id(attempt: Attempt, columns: dict[str, Any]) -> Loaded:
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
            query = script("staging/till_evidence", lines=lines, id=id, till=identifier(till))
            if database.record(query)["is_needed"]:
                needed.append(till)
    return [extras[stored] for stored in needed]


def _has_guests(found: Loaded) -> bool:
    guests = f"FROM ({found.version.sql('lines')}) WHERE fate IS NULL AND customer IS NULL LIMIT 1"
    with Database() as database:
        return bool(database.rows(guests))


def with_entity_if_ids(attempt: Attempt) -> Loaded:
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
