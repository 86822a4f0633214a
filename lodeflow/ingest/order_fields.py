"""Web shops' exports, which give an order's customer, time and status on its first line only."""

from itertools import compress
from pathlib import Path

import polars as pl

from lodeflow.config.sources import ItemSource
from lodeflow.ingest.cells import Cells
from lodeflow.ingest.grid import key
from lodeflow.ingest.readers import Roles
from lodeflow.store.database import script

OF_AN_ORDER = ("customer", "time")


def complete_lines(cells: Cells, roles: Roles, source: ItemSource, spool: Path) -> list[str]:
    """Give an order's lines what only its first one says. Returns the names of those columns."""
    if source.kind != "transactions":
        return []
    grid = cells.grid
    basket, (item,) = ([grid.place(name) for name in roles[role]] for role in ("basket", "item"))
    of_order = {grid.place(name) for role in OF_AN_ORDER for name in roles.get(role, ())}
    of_lines = {grid.place(name) for names in roles.values() for name in names} - of_order
    levels = set(map(key, source.hierarchy))
    free = [
        place
        for place, name in enumerate(grid.names)
        if not (place in of_lines or place in basket or key(name) in levels)
        and (place in of_order or cells.can_copy(place))
    ]
    if not (markers := _first_line_markers(cells, basket, item, free, of_order)):
        return []

    def is_filled(place: int) -> str:
        return f"NOT is_blank({cells.text(place)})"

    def may_repeat(place: int) -> str:
        """Not a field of the lines, nor a number: an order's total would count for each line."""
        text = cells.text(place)
        is_number = f"coalesce(point_number({text}), comma_number({text})) IS NOT NULL"
        is_text = f"bool_or(CASE WHEN is_first AND {is_filled(place)} THEN NOT {is_number} END)"
        is_of_orders = f"NOT bool_or(is_later AND {is_filled(place)})"
        return "true" if place in of_order and place in markers else f"{is_text} AND {is_of_orders}"

    def completed(place: int) -> str:
        said = f"min(CASE WHEN is_first AND {is_filled(place)} THEN c{place} END) OVER basket"
        lacks_it = f"is_later AND NOT {is_filled(place)}"
        return f"coalesce(CASE WHEN {lacks_it} THEN {said} END, c{place}) AS c{place}"

    cells.make_whole(spool)
    database, ids = cells.database, ", ".join(f"tidy({cells.text(place)})" for place in basket)
    is_line = " AND ".join(map(is_filled, (*basket, item)))
    is_marked = " OR ".join(map(is_filled, markers))
    database.execute(script("staging/first_lines", is_line=is_line, is_marked=is_marked, ids=ids))
    # The count makes it one row, even where no verdict needs the rows.
    (verdicts,) = database.rows(f"SELECT {', '.join(map(may_repeat, free))}, count(*) FROM marked")
    places = list(compress(free, verdicts))
    if places:
        fields = ", ".join(map(completed, places))
        database.execute(script("staging/order_fields", completed=fields, ids=ids))
    return [grid.names[place] for place in places]


def _first_line_markers(
    cells: Cells, basket: list[int], item: int, places: list[int], of_order: set[int]
) -> list[int]:
    """The columns that the file's head fills on one line of an order, if it is such an export."""
    if not places:
        return []
    ids, names = [f"c{place}" for place in basket], [f"c{place}" for place in places]
    rows = pl.DataFrame(cells.head.select([*ids, f"c{item}", *names]))
    rows = rows.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    rows = rows.drop_nulls([*ids, f"c{item}"])
    if not (gappy := [place for place in places if rows[f"c{place}"].has_nulls()]):
        return []
    counts = rows.group_by(ids).agg(pl.len(), *(pl.col(f"c{place}").count() for place in gappy))
    longer = counts.filter(pl.col("len") > 1)
    once = [place for place in gappy if longer[f"c{place}"].max() == 1]
    roles = [place for place in once if place in of_order]
    firsts = rows.filter(pl.any_horizontal(False, *(pl.col(f"c{p}").is_not_null() for p in roles)))
    others = [
        place
        for place in once
        if place not in roles
        and counts[f"c{place}"].min() == 1
        and not firsts[f"c{place}"].has_nulls()
    ]
    # One other column alone may be a remark on a line, in a file of a few baskets.
    return roles + others if roles or len(others) > 1 else []
