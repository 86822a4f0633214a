"""`lodeflow sql` with no query: the views and macros, or one of them with its columns."""

import json
import re
import textwrap

from lodeflow.cli.console import out, plain, tell
from lodeflow.cli.output import Destination
from lodeflow.cli.tables import print_rows
from lodeflow.config.sources import SOURCE_KINDS
from lodeflow.errors import suggest
from lodeflow.store import declarations
from lodeflow.store.contents import contents, resolve
from lodeflow.store.database import Database
from lodeflow.store.declarations import SCHEMAS, View

FIELDS = ("name", "column", "type", "comment")
MOST_INDENT = 40


def list_contents(database: Database, name: str, destination: Destination) -> None:
    """All of them, or the one called `name`."""
    views = contents(database)
    macros = {
        macro.name: View(f"{macro.name}({macro.parameters})", macro.comment, {})
        for macro in declarations.macros()
    }
    known = views | macros
    if name:
        chosen = [known[resolve(name, known)]]
    else:
        chosen = [view for key, view in known.items() if not key.startswith(SCHEMAS)]
    if not destination.is_for_reading:
        _write_as_table(database, chosen, destination)
        return
    if name:
        out.file.write(_paragraph(chosen[0]))
        return
    print_rows(
        out,
        {"view or macro": False, "what it gives": False},
        [(view.name.partition("(")[0] + "()" * (not view.columns), _gist(view)) for view in chosen],
    )
    tell(
        "\nFor the columns of one: lodeflow sql rules\nThe schema history has the results of all "
        "kept versions, as in history.rules.",
        "dim",
    )


def no_such_view(database: Database, name: str) -> str:
    """In place of DuckDB's hint, which knows no sources and offers its own system tables."""
    kinds = dict(database.rows("SELECT lower(step), kind FROM versions WHERE is_current"))
    views = [view for view in contents(database) if not view.startswith(SCHEMAS)]
    source = SOURCE_KINDS.get(kinds.get(name.lower(), ""))
    if source and source.main_table in views:
        hint = f"That source's rows are in the view {source.main_table}."
    else:
        hint = suggest(f"steps.{name}" if name.lower() in kinds else name, views)
    return f'There is no view "{name}". {hint}'


def _gist(view: View) -> str:
    return re.split(r"(?<=\.) ", view.comment)[0]


def _paragraph(view: View) -> str:
    lines = [_bold(plain(view.name).plain), *_wrapped("  ", view.comment)]
    names = max(map(len, view.columns), default=0)
    types = max((len(column.type) for column in view.columns.values()), default=0)
    for name, (kind, comment) in view.columns.items():
        lines += _wrapped(f"    {name:{names}}  {kind:{types}}  ", comment)
    return "\n".join(lines) + "\n"


def _bold(text: str) -> str:
    with out.capture() as captured:
        out.print(plain(text, "bold"), end="", soft_wrap=True)
    return captured.get()


def _wrapped(start: str, text: str) -> list[str]:
    line = plain(start + text).plain.rstrip()
    if not out.is_terminal:
        return [line]
    return textwrap.wrap(line, out.width, subsequent_indent=" " * min(len(start), MOST_INDENT))


def _write_as_table(database: Database, views: list[View], destination: Destination) -> None:
    rows: list[tuple[str | None, ...]] = []
    for view in views:
        rows.append((view.name, None, None, view.comment))
        rows += [(view.name, name, *column) for name, column in view.columns.items()]
    fields = ", ".join(f'cells[{place}] AS "{name}"' for place, name in enumerate(FIELDS, 1))
    query = f"""SELECT {fields} FROM (SELECT unnest(from_json($rows, '[["VARCHAR"]]')) AS cells)"""
    with database.relation(query, {"rows": json.dumps(rows)}) as table:
        assert table is not None
        destination.write_rows(table, len(rows))
