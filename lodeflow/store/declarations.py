"""What the files in `sql/` declare: the views, their columns, the macros, and a comment on each."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lodeflow.store.database import identifier, literal, script, script_names

# Between the items of a set, and the elements of a sequence. Labels often hold commas.
AND_SIGN, THEN_SIGN = " + ", " → "

# Clients before DuckDB 2 open only the oldest storage version.
STORAGE = "STORAGE_VERSION 'v1.0.0'"
SCHEMAS = ("history.", "internal.")
SHARED = "catalog/shared_columns"
LEADING_COMMENT = re.compile(r"(?:--.*\n)*")
COLUMN = re.compile(r'(?m)^ +"?([\w*]+)"? +(.+?),? *(?:$|(--.*(?:\n +--.*)*))')
MACRO = re.compile(r"(?ms)^((?:--[^\n]*\n)+)(CREATE MACRO ([\w.]+)\((.*?)\) AS\s+(TABLE)?.*?);$")


class Column(NamedTuple):
    type: str
    comment: str


class View(NamedTuple):
    name: str
    comment: str
    columns: dict[str, Column]

    @property
    def is_of_sources(self) -> bool:
        return next(iter(self.columns)) == "source"


class Selection(NamedTuple):
    """A view that is a query over the declared view `base`."""

    script: str
    base: View
    view: View


class Macro(NamedTuple):
    name: str
    parameters: str
    comment: str
    is_table: bool
    sql: str
    needs: set[str]  # the views without which it cannot be made


@cache
def declared(name: str) -> View:
    """The `CREATE TABLE` of a script. Its leading comment, and each column's, are for analysts."""
    text = script(name)
    shared = {} if name == SHARED else declared(SHARED).columns
    columns = {
        column: Column(kind, _prose(comment) or shared.get(column, Column(kind, "")).comment)
        for column, kind, comment in COLUMN.findall(text)
    }
    return View(_last_part(name), _leading_comment(text), columns)


@cache
def views() -> list[View]:
    """Each gathers the stored tables of its name, so a step kind brings its views along."""
    return [declared(name) for name in script_names("views")]


def selections() -> Iterator[Selection]:
    """Their columns are all of the base's, or else one on each line."""
    for name in script_names("catalog/selections"):
        text = script(name, schema="")
        (source,) = re.findall(r"FROM (\w+)", text)
        base = declared(f"views/{source}")
        known = declared(SHARED).columns | base.columns
        chosen = re.findall(r"(?m)^ +(?:.* AS )?(\w+),?$", text) or base.columns
        view = View(_last_part(name), _leading_comment(text), {c: known[c] for c in chosen})
        yield Selection(name, base, view)


@cache
def macros() -> list[Macro]:
    """Those of values come first, since a macro is bound when it is made."""
    gathered = {view.name for view in views()}
    found = []
    for name in script_names("macros") + script_names("macros/history"):
        read = re.findall(r"(?:FROM|JOIN) ([\w.]++)(?!\()", script(name))
        needs = {view for view in read if view in gathered or view.startswith(SCHEMAS)}
        shared = {"versions"} if "history/" in name else set()
        found += [
            Macro(
                macro,
                parameters,
                _prose(comment),
                bool(table),
                sql,
                shared | needs if table else shared,
            )
            for comment, sql, macro, parameters, table in MACRO.findall(script(name))
        ]
    return sorted(found, key=lambda macro: macro.is_table)


def comments(kind: str, name: str, view: View) -> list[str]:
    """The statements that put `view`'s comments on the TABLE or VIEW with this SQL name."""
    return [f"COMMENT ON {kind} {name} IS {literal(view.comment)}"] + [
        f"COMMENT ON COLUMN {name}.{identifier(column)} IS {literal(comment)}"
        for column, (_, comment) in view.columns.items()
        if comment
    ]


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]


def _leading_comment(text: str) -> str:
    return _prose(LEADING_COMMENT.findall(text)[0])


def _prose(comment: str) -> str:
    return " ".join(re.sub(r"(?m)^ *--", "", comment).split())
