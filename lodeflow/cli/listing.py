"""`lodeflow sql` with no query: the views, their columns and the macros, each with its comment."""

import json
import textwrap

from lodeflow.cli.console import out, plain, tell
from lodeflow.cli.output import Destination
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
    out.file.write("\n".join(map(_paragraph, chosen)))
    if not name:
        tell(
            "\nEach view that begins with step and version is also in the schema history, over all "
            'versions.\nTry: lodeflow sql "from best_rules limit 10". For one view alone: '
            "lodeflow sql rules",
            "dim",
        )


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
