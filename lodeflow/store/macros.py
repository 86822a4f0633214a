"""Creating the macros of `sql/macros`."""

from collections.abc import Collection

from lodeflow.store import declarations
from lodeflow.store.database import Database, literal


def create_macros(database: Database, views: Collection[str] | None = None, also: str = "") -> None:
    """All of them, or those that need no more than these views, and `also` one more."""
    database.execute("CREATE SCHEMA IF NOT EXISTS internal")
    if views is None or "versions" in views:
        note_version_numbers(database)
    statements = []
    for macro in declarations.macros():
        if views is None or macro.needs.issubset(views) or macro.name == also:
            kind = "MACRO TABLE" if macro.is_table else "MACRO"
            statements += [macro.sql, f"COMMENT ON {kind} {macro.name} IS {literal(macro.comment)}"]
    database.execute(";\n".join(["BEGIN", *statements, "COMMIT"]))


def note_version_numbers(database: Database) -> None:
    """As constants, by which DuckDB picks a version's file. With a subquery it would read all."""
    for which in ("current", "previous"):
        rows = database.rows(f"SELECT step, version FROM versions WHERE is_{which}")
        cases = " ".join(f"WHEN {literal(step)} THEN {version}" for step, version in rows)
        database.execute(
            f"CREATE OR REPLACE MACRO internal.{which}_number(step_name) AS "
            f"CASE step_name WHEN '' THEN NULL::INTEGER {cases} END"
        )
