"""Web shops' exports, which give an order's customer, time and status on its first line only."""

from pathlib import Path

import polars as pl

from lodeflow.config.sources import ItemSource
from lodeflow.ingest.cells import Cells
from lodeflow.ingest.grid import key
from lodeflow.ingest.readers import Roles
from lodeflow.store.database import script

SAMPLE_ROWS = 2_000
OF_AN_ORDER = ("customer", "time")
NUMBER = r"^\W*\d[\d\W]*$"


def complete_lines(cells: Cells, roles: Roles, source: ItemSource, spool: Path) -> bool:
    """Give all of a basket's lines what only one of them says, and tell if there was any."""
    if source.kind != "transactions":
        return False
    grid = cells.grid
    basket, (item,) = ([grid.place(name) for name in roles[role]] for role in ("basket", "item"))
    of_order = {grid.place(name) for role in OF_AN_ORDER for name in roles.get(role, ())}
    of_lines = {grid.place(name) for names in roles.values() for name in names} - of_order
    levels = set(map(key, source.hierarchy))
    free = [p for p, name in enumerate(grid.names) if p not in of_lines and key(name) not in levels]
    places = _said_once(cells, basket, item, [p for p in free if p not in basket], of_order)
    if not places:
        return False

    def completed(place: int) -> str:
        is_blank, cell = f"is_blank({cells.text(place)})", f"c{place}"
        said = f"min(CASE WHEN is_line AND NOT {is_blank} THEN {cell} END) OVER basket"
        return f"coalesce(CASE WHEN is_line AND {is_blank} THEN {said} END, {cell}) AS {cell}"

    cells.make_whole(spool)
    cells.database.execute(
        script(
            "staging/order_fields",
            is_line=" AND ".join(f"NOT is_blank({cells.text(p)})" for p in (*basket, item)),
            completed=", ".join(map(completed, places)),
            basket=", ".join(f"tidy({cells.text(place)})" for place in basket),
        )
    )
    return True


def _said_once(
    cells: Cells, basket: list[int], item: int, places: list[int], of_order: set[int]
) -> list[int]:
    """Those of `places` that some basket of several lines fills once, and none twice."""
    head = cells.head.slice(0, SAMPLE_ROWS)
    places = [p for p in places if p in of_order or cells.is_text(p)]
    ids, names = [f"c{p}" for p in basket], [f"c{p}" for p in places]
    if not places:
        return []
    rows = pl.DataFrame(head.select([*ids, f"c{item}", *names])).select(
        pl.all().cast(pl.String).str.strip_chars().replace("", None)
    )
    rows = rows.drop_nulls([*ids, f"c{item}"]).filter(pl.len().over(ids) > 1)
    counts = rows.group_by(ids).agg(pl.col(names).count())
    once = [place for place in places if counts[f"c{place}"].max() == 1]
    # A remark on a line here and there is no such export.
    if not any(place in of_order or counts[f"c{place}"].min() == 1 for place in once):
        return []
    # An order's total would count once for each line.
    return [p for p in once if p in of_order or not rows[f"c{p}"].str.contains(NUMBER).all()]
