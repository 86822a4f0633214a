"""One file's rows, typed and each given a fate, as a Parquet file."""

import re
from datetime import date, datetime
from pathlib import Path
from typing import Any

from lodeflow.config.sources import ItemSource
from lodeflow.ingest.accounts import EXAMPLES, NO_REJECTS
from lodeflow.ingest.casting import Casting, owner_of
from lodeflow.ingest.cells import Cells
from lodeflow.ingest.future import first_stray_day
from lodeflow.ingest.grid import Grid, key
from lodeflow.ingest.habits import DateOrder, DecimalMark
from lodeflow.ingest.order_fields import complete_lines
from lodeflow.ingest.readers import Roles, read_source_file
from lodeflow.ingest.text import File
from lodeflow.store.database import Database, parquet_scan, script
from lodeflow.store.records import Record
from lodeflow.wording import listed

LINES, REJECTS = "lines.parquet", "rejects.parquet"
NOTED_ROWS = ("empty_rows", "repeated_headers", "totals", "footers")


class Part(Record):
    """What a staged file holds."""

    rows_usable: int
    rows_rejected: int
    notes: list[str]
    columns: dict[str, Any]  # as they were named for this file
    extras: dict[str, str]  # the stored name, and the file's name, of each column without a role
    date_order: DateOrder | None
    has_positions: bool
    decimal_marks: list[DecimalMark]
    first_id: str | None
    last_id: str | None
    first_time: datetime | None
    last_time: datetime | None


def stored_name(column: str) -> str:
    """What the stored lines call a column without a role."""
    return f"x_{key(column)}"


def extras_of(grid: Grid, roles: Roles) -> dict[str, int]:
    """The stored name and the place of each column that no role takes over whole."""
    taken = {grid.place(names[0]) for names in roles.values() if len(names) == 1}
    named = reversed([(stored_name(name), place) for place, name in enumerate(grid.names) if name])
    return {stored: place for stored, place in sorted(dict(named).items()) if place not in taken}


def stage(
    staging: Database, file: File, source: ItemSource, date_order: DateOrder | None, folder: Path
) -> Part:
    """Write `LINES` and `REJECTS` into `folder`. `staging` is a `staging_database()`."""
    grid, roles = read_source_file(file, source)
    extras = extras_of(grid, roles)
    lines, spool = folder / LINES, folder / "spool.parquet"
    scan = parquet_scan([lines])
    counted = "*" if source.columns else "DISTINCT line"
    facts_query = script("staging/part_facts", lines=scan, owner=owner_of(source), counted=counted)
    with staging.session() as database:
        cells = Cells(database, grid)
        completed = complete_lines(cells, roles, source, spool)
        casting = Casting(cells, roles, source, date_order)

        def write_whole(stray_day: date | None = None) -> dict[str, Any]:
            nonlocal casting
            if not cells.is_whole:
                cells.make_whole(spool)
                casting = Casting(cells, roles, source, date_order)
            if stray_day:
                casting.reject_from(stray_day)
            cells.write(casting.query(extras), lines)
            return database.record(facts_query)

        facts = None
        if not (casting.time.has_odd_spellings or completed):
            # One pass on the evidence of the head will do, unless a later row belies that.
            copied = {name: place for name, place in extras.items() if cells.can_copy(place)}
            computed = {name: place for name, place in extras.items() if name not in copied}
            cells.write_all(casting.brief_query(computed), casting.query(computed), copied, lines)
            facts = database.record(facts_query)
        if facts is None or facts["surprises"]:
            facts = write_whole()
        if stray_day := first_stray_day(database, scan, facts["first_time"], facts["last_time"]):
            facts = write_whole(stray_day)
        rejects = NO_REJECTS
        if facts["unusable"]:
            query = script("staging/rejects", lines=scan)
            rejects = database.frame(query, {"last_line": facts["last_line"]})
    spool.unlink(missing_ok=True)
    if len(rejects):
        with (folder / REJECTS).open("wb") as rejects_file:
            rejects.write_parquet(rejects_file)
    facts["footers"] = facts["unusable"] - len(rejects)
    is_mangled = re.fullmatch(r"\d[.,]\d+E\+\d\d", str(facts["first_id"]))
    noted = (
        ["its ids look rounded by a spreadsheet, like " + facts["first_id"]] if is_mangled else []
    )
    if completed:
        noted.append(f"an order's lines all got its {listed(completed, EXAMPLES)}")
    noted += [
        f"{kind.replace('_', ' ')} skipped: {facts[kind]:,}" for kind in NOTED_ROWS if facts[kind]
    ]
    return Part(
        **facts,
        rows_rejected=len(rejects),
        notes=grid.notes + noted,
        columns=source.columns.model_dump() if source.columns else {},
        extras={stored: grid.names[place] for stored, place in extras.items()},
        date_order=casting.time.date_order,
        decimal_marks=sorted(set(casting.marks.values())),
        has_positions=casting.has_positions,
    )
