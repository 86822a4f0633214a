"""Sources with one row per thing, which are replaced whole."""

import re
from pathlib import Path

from lodeflow.config.sources import Source
from lodeflow.errors import InputError, PassingError
from lodeflow.ingest import accounts, habits
from lodeflow.ingest.cells import Cells
from lodeflow.ingest.delivery import Delivery
from lodeflow.ingest.grid import filled, key
from lodeflow.ingest.readers import read_source_file
from lodeflow.ingest.text import File
from lodeflow.ingest.units import units_of, without_unit
from lodeflow.store import files
from lodeflow.store.database import Database, identifier, literal, script
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.store.shared import PARTS
from lodeflow.wording import counted, listed

ROWS_THAT_SHOW_UNITS = 20
UNITS_NAMED = 5
NUMBER_OR_BLANK = re.compile(r"([^a-zA-Z]*\d[^a-zA-Z]*)?")
UNIT = re.compile(r"(?!(n/?a|null|nan|none|\?)$)(\D+|\D*[a-z]\^?[23]\W?)", re.IGNORECASE)


def load_table(
    database: Database, delivery: Delivery, offered: dict[File, str], folder: Path
) -> Result:
    """Read all the files as text, and then give each column the type that all its values fit."""
    source = delivery.source
    for file in delivery.present:
        if file not in offered:
            raise PassingError(f"{file.name}: it is still being written.")
    names: dict[str, str] = {}
    ledger, rejects = [], []
    marks: set[tuple[str, bool]] = set()  # a column, and whether it has decimal commas
    measured: set[str] = set()  # the columns whose numbers have units, in any file
    is_sparse = True
    for number, (file, checksum) in enumerate(offered.items()):
        cells = Cells(database, read_source_file(file, source)[0])
        cells.make_whole(folder / f"{number}.parquet")
        is_sparse &= cells.grid.is_sparse
        marks |= _take_rows(cells, source, f"file_{number}", names, measured)
        counts = dict(database.rows(f"SELECT fate, count(*) FROM file_{number} GROUP BY ALL"))
        bad = f"SELECT line, reason, raw FROM file_{number} WHERE fate = 'rejected' ORDER BY line"
        rejects.append(database.frame(bad))
        noted = [
            f"{fate} skipped: {counts[fate]:,}"
            for fate in ("empty rows", "rows of units", "totals", "footers")
            if fate in counts
        ]
        usable, rejected = counts.get(None, 0), counts.get("rejected", 0)
        ledger.append(
            accounts.Account(file.name, usable, 0, rejected, 0, checksum, cells.grid.notes + noted)
        )
    accounts.refuse_too_many_rejects(
        source, [(a.file, a.rows_loaded, bad) for a, bad in zip(ledger, rejects, strict=True)]
    )
    if not (rows := sum(account.rows_loaded for account in ledger)):
        raise InputError("There are no rows to load.")
    if len(marks) > len(dict(marks)):
        raise InputError("Some files have decimal points and others decimal commas.")
    parts = [f"SELECT *, {n} AS file FROM file_{n} WHERE fate IS NULL" for n in range(len(offered))]
    database.execute(f"CREATE VIEW table_rows AS {' UNION ALL BY NAME '.join(parts)}")
    written = folder / "rows.parquet"
    units = units_of(database, "FROM table_rows", [identifier(name) for name in measured])
    units = {name: units[identifier(name)] for name in names if identifier(name) in units}
    with_commas = [name for name, commas in marks if commas]
    with_unit = [name for name, some in units.items() if len(some) == 1]
    database.write(_typed_rows(cells, source, names, with_commas, with_unit), written)
    stored = delivery.home / PARTS / f"{files.checksum(written)}.parquet"
    files.move_into_place(written, stored)

    loads = accounts.loads_table(ledger)
    contents = {file.name: checksum for file, checksum in offered.items()}
    return Result(
        tables={
            source.main_table: [stored],
            "loads": loads,
            "rejects": accounts.rejects_table(list(zip(contents, rejects, strict=True))),
        },
        summary=Summary(
            headline=f"{counted(rows, 'row')} of {counted(len(names), 'column')}",
            notes=accounts.notes_on(loads)
            + [
                f'"{names[name]}" stays text, since its units differ: '
                f"{listed(sorted(some), UNITS_NAMED)}."
                for name, some in units.items()
                if len(some) > 1
            ],
        ),
        details={
            "deliveries": list(contents.items()),
            "files": contents,
            "absent_is_zero": is_sparse,
            "units": {names[name]: min(units[name]) for name in with_unit},
        },
    )


def _take_rows(
    cells: Cells, source: Source, table: str, names: dict[str, str], measured: set[str]
) -> set[tuple[str, bool]]:
    """Copy one file into `table`, and add to `names` and `measured`. Returns the decimal marks."""
    grid = cells.grid
    places = range(len(grid.names))
    entity = grid.place(source.roles["entity"][0]) if source.roles else None
    columns: dict[str, str] = {}
    for place in places:
        name = grid.names[place] or f"column{place + 1}"
        stored = f"x_{key(name)}"
        if grid.names.count(name) > 1:
            raise grid.file.error(f'Several columns are called "{name}". Rename all but one.')
        if stored in columns:
            stored = f"y_{name}"  # two columns of this file differ only in punctuation
        names.setdefault(stored, name)
        value = f"tidy(c{place})" if cells.is_text(place) else f"c{place}"
        if place == entity:
            rows = f"FROM cells WHERE NOT is_total({cells.text(place)})"
            value = habits.study_ids(cells, rows, place).read(cells.text(place))
        columns[stored] = f"{value} AS {identifier(stored)}"
    blank_entity = "NULL"
    if entity is not None:
        reason = literal(f"{grid.names[entity]}: it is blank")
        blank_entity = f"CASE WHEN tidy({cells.text(entity)}) IS NULL THEN {reason} END"
    texts = ", ".join(map(cells.text, places))
    query = script(
        "staging/table_rows",
        texts=texts,
        columns=", ".join(columns.values()),
        first=cells.text(0),
        blank_entity=blank_entity,
        line_of_units=_line_of_units(cells) or "NULL",
    )
    cells.database.execute(f"CREATE TABLE {table} AS {query}")
    usable = f"FROM cells WHERE line IN (SELECT line FROM {table} WHERE fate IS NULL)"
    numeric = _numeric_places(cells, usable, entity)
    others = {f"c{p}": p for p in set(places) - set(numeric) if p != entity and cells.is_text(p)}
    units = units_of(cells.database, usable, list(others))
    measured.update(list(columns)[others[column]] for column in units)
    if alike := [column for column, some in units.items() if len(some) == 1]:
        bare = ", ".join(f"{without_unit(column)} AS {column}" for column in alike)
        usable = f"SELECT * REPLACE ({bare}) {usable}"
    marks = habits.study_numbers(cells, usable, numeric + [others[c] for c in alike], source)
    return {(list(columns)[place], mark == "comma") for place, mark in marks.items()}


def _line_of_units(cells: Cells) -> int | None:
    """The first row, if it has only words such as "kg", and those only above columns of numbers."""
    if not all(map(cells.is_text, range(len(cells.grid.names)))):
        return None
    first_rows = cells.head.slice(0, ROWS_THAT_SHOW_UNITS).drop_columns("problem").to_pylist()
    head = [row for row in (list(row.values()) for row in first_rows) if filled(row[1:])]
    if len(head) < 3 or len(cells.grid.names) < 2:
        return None
    lines, *columns = zip(*head, strict=True)
    for first, *below in ([(cell or "").strip() for cell in column] for column in columns):
        is_numeric = any(below) and all(NUMBER_OR_BLANK.fullmatch(cell) for cell in below)
        if first and not (is_numeric and UNIT.fullmatch(first)):
            return None
    return int(lines[0])


def _numeric_places(cells: Cells, rows: str, entity: int | None) -> list[int]:
    """The text columns in which every value is a number under one of the decimal marks."""
    places = [p for p in range(len(cells.grid.names)) if cells.is_text(p) and p != entity]
    # The first rows rule out most columns of words, at no cost.
    for chosen in (f"{rows} LIMIT 100", rows):
        tests = [
            f"bool_and(CASE WHEN is_plain_number(c{p}) THEN true "
            f"ELSE fits_point({bare}) OR fits_comma({bare}) OR is_missing(c{p}) END)"
            for p, bare in ((p, f"bare_number(rtrim(c{p}, '% '))") for p in places)
        ]
        if not places:
            break
        (verdicts,) = cells.database.rows(f"SELECT {', '.join(tests)} FROM ({chosen})")
        places = [p for p, verdict in zip(places, verdicts, strict=True) if verdict is not False]
    return places


def _as_share(number: str, column: str) -> str:
    """45% is 0.45, as in a workbook. So is 45 in that column, if the bare numbers go above 1."""
    value, has_sign = f"{number}(rtrim({column}, '% '))", f"suffix({column}, '%')"
    bare = f"SELECT max(abs(nullif({value}, 'nan'))) > 1 FROM table_rows WHERE NOT {has_sign}"
    return f"if({has_sign} OR ({bare}), round({value} / 100, 12), {value})"


def _as_time(cells: Cells, source: Source, column: str, name: str) -> str:
    """A column that looks like dates as times, or as it is if some of it cannot be read."""
    database, plain = cells.database, f"in_utc(plain_time({column}), {literal(source.timezone)})"
    rows = f"SELECT {column} AS time_text FROM table_rows WHERE NOT is_missing({column})"
    habit = habits.study_times(cells, rows, name, source, source.date_order)
    if not habit.has_odd_spellings:
        return plain
    meanings = identifier(f"times of {column}")
    reading = habit.date_order or "day_first"
    database.execute(f"CREATE TABLE {meanings} AS SELECT text, {reading} AS time FROM times")
    if database.rows(f"FROM {meanings} WHERE time IS NULL LIMIT 1"):
        return column
    return f"coalesce({plain}, (SELECT time FROM {meanings} WHERE text = found.{column}))"


def _typed_rows(
    cells: Cells,
    source: Source,
    names: dict[str, str],
    with_commas: list[str],
    with_unit: list[str],
) -> str:
    database = cells.database
    entity = f"x_{key(source.roles['entity'][0])}" if source.roles else None
    stored_types = database.columns("FROM table_rows")
    bare = {s: without_unit(identifier(s)) if s in with_unit else identifier(s) for s in names}
    texts = [
        f"{bare[s]} AS {identifier(s)}"
        for s in names
        if stored_types[s] == "VARCHAR" and s != entity
    ]
    types = {}
    if texts:
        types = dict(
            database.rows(
                script("staging/column_types", columns=", ".join(texts)),
                {"with_commas": with_commas},
            )
        )
    columns = []
    for stored, name in names.items():
        kind, value = types.get(stored, "VARCHAR"), identifier(stored)
        number = "comma_number" if stored in with_commas else "point_number"
        if kind == "TIMESTAMP":
            value = _as_time(cells, source, value, name)
        elif kind == "PERCENT":
            value = f"nullif({_as_share(number, value)}, 'nan')"
        elif kind != "VARCHAR":
            value = f"nullif({number}({bare[stored]}), 'nan')::{kind}"
        columns.append(f"{value} AS {identifier(name)}")
    return f"SELECT {', '.join(columns)} FROM table_rows AS found ORDER BY found.file, found.line"
