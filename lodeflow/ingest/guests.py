"""The customer ids under which a till or a web shop books everyone whom it does not know."""

from pathlib import Path

from lodeflow.config.sources import ItemSource, TransactionSource
from lodeflow.store.database import Database, parquet_scan, script


def guest_ids(database: Database, source: ItemSource, lines: list[Path]) -> list[str]:
    """Those that the source names, or else those that the lines show."""
    if not (isinstance(source, TransactionSource) and "customer" in source.roles):
        return []
    if source.guests is not None:
        return list(source.guests)
    query = script("staging/guests", lines=parquet_scan(lines, "union_by_name = true"))
    return [customer for (customer,) in database.rows(query)]
