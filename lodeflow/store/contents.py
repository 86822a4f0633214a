"""What a warehouse holds, as its own catalog tells it."""

from collections.abc import Iterable

from lodeflow.errors import ConfigError, suggest
from lodeflow.store.database import Database, identifier, script
from lodeflow.store.declarations import Column, View


def contents(database: Database) -> dict[str, View]:
    """The views and tables of the database in use, by the name that a query gives them."""
    found: dict[str, View] = {}
    for schema, table, column, kind, comment in database.rows(script("catalog/contents")):
        name = table if schema == "main" else f"{schema}.{table}"
        if column is None:
            found[name] = View(name, comment or "", {})
        else:
            found[name].columns[column] = Column(kind, comment or "")
    return found


def in_sql(name: str) -> str:
    return ".".join(map(identifier, name.split(".", 1)))


def resolve(typed: str, names: Iterable[str]) -> str:
    """The view that someone means, in any case. A step's own name stands for `steps.<name>`."""
    known = {name.lower(): name for name in names if not name.startswith("internal.")}
    if found := known.get(typed.lower()) or known.get(f"steps.{typed.lower()}"):
        return found
    raise ConfigError(f'There is no view "{typed}". {suggest(typed, known.values())}')
