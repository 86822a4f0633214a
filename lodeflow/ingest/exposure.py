"""The query through which steps and analysts see a source: its items named, its filters applied."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lodeflow.config.sources import ItemSource
from lodeflow.ingest.casting import MONEY
from lodeflow.ingest.guests import known_customer
from lodeflow.store.database import Database, QueryError, identifier, local_time, script

ROLE_TYPES = {
    "transactions": {
        "basket": "VARCHAR",
        "item": "VARCHAR",
        "label": "VARCHAR",
        "customer": "VARCHAR",
        "occurred_at": "TIMESTAMP",
        "quantity": "DOUBLE",
        "price": "DOUBLE",
        "amount": MONEY,
    },
    "events": {
        "entity": "VARCHAR",
        "occurred_at": "TIMESTAMP",
        "position": "DOUBLE",
        "item": "VARCHAR",
        "label": "VARCHAR",
    },
}
ITEMS_QUERY = (
    "SELECT DISTINCT item, label, hierarchy FROM spellings WHERE NOT is_excluded ORDER BY item"
)


def source_query(
    source: ItemSource,
    extras: dict[str, str],
    guests: Sequence[str] = (),
    *,
    has_positions: bool = False,
) -> str:
    """A query over the stored tables `lines` and `spellings`. `extras` is as in a `Part`."""
    types = ROLE_TYPES[source.main_table]
    unfilled = {"customer", "quantity", "price", "amount"} - set(source.roles)
    unfilled -= {"amount"} if "price" in source.roles else set()
    roles = {role: f"lines.{role}" for role in types if role not in unfilled}
    roles |= {"item": "spellings.item", "label": "spellings.label"}
    if guests:
        roles["customer"] = known_customer(guests, "lines.customer")

    local = local_time("lines.occurred_at", source.timezone)
    meanings = roles | {
        "label": "trim(lines.label)",
        "time": "lines.position" if has_positions else local,
    }
    candidates = [
        *roles.items(),
        *((names[0], meanings[role]) for role, names in source.roles.items() if len(names) == 1),
        *((level, f"spellings.hierarchy[{n}]") for n, level in enumerate(source.levels, 1)),
        *(
            (name, f"coalesce(trim(lines.{identifier(stored)}), '')")
            for stored, name in extras.items()
        ),
    ]
    columns: dict[str, tuple[str, str]] = {}
    for name, value in candidates:
        columns.setdefault(name.lower(), (identifier(name), value))
    of_items = {name: value for name, value in columns.values() if value.startswith("spellings.")}
    of_lines = [name for name, _ in columns.values() if name not in of_items]
    where = source.where or "true"
    is_about_items = not _may_use(where, [*of_lines, *map(identifier, unfilled)])
    fixed = [
        f"NULL::{kind} AS {role}" if role in unfilled else role for role, kind in types.items()
    ]
    return script(
        "staging/source",
        of_items=", ".join(f"{value} AS {name}" for name, value in of_items.items()),
        inner=", ".join(
            f"known.{name}" if name in of_items else f"{value} AS {name}"
            for name, value in columns.values()
        ),
        outer=", ".join(
            [*fixed, *(name for lower, (name, _) in columns.items() if lower not in types)]
        ),
        where_of_items=where if is_about_items else "true",
        where_of_lines="true" if is_about_items else where,
    )


def _may_use(condition: str, identifiers: list[str]) -> bool:
    """Whether SQL may refer to any of these columns: by name, by a pattern or by place."""
    words = "|".join([*(re.escape(name[1:-1]) for name in identifiers), "columns"])
    return bool(re.search(rf"(?<!\w)({words})(?!\w)|#\d", condition, re.IGNORECASE))


def column_names(source: ItemSource, extras: dict[str, str]) -> list[str]:
    """The columns that steps will see."""
    with _empty_source(source, extras) as database:
        return list(
            database.columns(source_query(source.model_copy(update={"where": None}), extras))
        )


def where_problem(source: ItemSource, extras: dict[str, str], where: str) -> str | None:
    """What DuckDB has against a condition on the source's lines, found without reading a row."""
    filtered, causes = source.model_copy(update={"where": where}), []
    with _empty_source(source, extras) as database:
        # Whether the time of events is a position shows only in their rows.
        for has_positions in {False, source.kind == "events"}:
            try:
                database.check_expression(where)
                database.columns(source_query(filtered, extras, has_positions=has_positions))
                return None
            except QueryError as error:
                causes.append(error.cause)
    return causes[0]


@contextmanager
def _empty_source(source: ItemSource, extras: dict[str, str]) -> Iterator[Database]:
    types = ROLE_TYPES[source.main_table] | dict.fromkeys(["fate", *extras], "VARCHAR")
    with Database() as database:
        database.execute(
            f"CREATE TABLE lines ({', '.join(f'{identifier(n)} {t}' for n, t in types.items())});"
            "CREATE TABLE spellings (written VARCHAR, item VARCHAR, label VARCHAR,"
            " hierarchy VARCHAR[], is_excluded BOOLEAN)"
        )
        yield database
