"""The customer ids under which a till or a web shop books everyone whom it does not know."""

from collections.abc import Sequence
from pathlib import Path

from lodeflow.config.sources import ItemSource, TransactionSource
from lodeflow.store.database import Database, literal, parquet_scan, script


def guest_ids(database: Database, source: ItemSource, lines: list[Path]) -> list[str]:
    """Those of the lines' customers whom the source names as such, or else who look it."""
    if not (isinstance(source, TransactionSource) and "customer" in source.roles and lines):
        return []
    query = script("staging/guests", lines=parquet_scan(lines, "union_by_name = true"))
    named = source.guests and [guest.lower() for guest in source.guests]
    return [customer for (customer,) in database.rows(query, {"named": named})]


def known_customer(guests: Sequence[str], column: str = "customer") -> str:
    """In SQL, the column with a blank for each guest."""
    if not guests:
        return column
    return f"CASE WHEN {column} NOT IN ({', '.join(map(literal, guests))}) THEN {column} END"
