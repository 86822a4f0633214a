"""What the files in `sql/` declare: the views, their columns, the macros, and a comment on each."""

import re
from functools import cache
from typing import NamedTuple

from lodeflow.store.database import script, script_names

# Between the items of a set, and the elements of a sequence. Labels often hold commas.
AND_SIGN, THEN_SIGN = " + ", " → "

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

    name: str
    comment: str
    base: View
    script: str


class Macro(NamedTuple):
    name: str
    parameters: str
    comment: str
    is_table: bool
    sql: str


@cache
def declared(name: str) -> View:
    """The `CREATE TABLE` of a script. Its leading comment, and each column's, are for analysts."""
    text = script(name)
    shared = {} if name == "catalog/shared_columns" else declared("catalog/shared_columns").columns
    columns = {
        column: Column(
            kind, _prose(comment) or (shared[column].comment if column in shared else "")
        )
        for column, kind, comment in COLUMN.findall(text)
    }
    return View(_last_part(name), _leading_comment(text), columns)


def views() -> list[View]:
    """Each gathers the stored tables of its name, so a step kind brings its views along."""
    return [declared(name) for name in script_names("views")]


def selections() -> list[Selection]:
    found = []
    for name in script_names("catalog/selections"):
        text = script(name, schema="")
        (base,) = re.findall(r"FROM (\w+)", text)
        found.append(
            Selection(_last_part(name), _leading_comment(text), declared(f"views/{base}"), name)
        )
    return found


def macros(name: str | None = None) -> list[Macro]:
    """The macros of one script, or of all in `sql/macros`."""
    return [
        Macro(macro, parameters, _prose(comment), bool(table), sql)
        for source in ([name] if name else script_names("macros"))
        for comment, sql, macro, parameters, table in MACRO.findall(script(source))
    ]


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]


def _leading_comment(text: str) -> str:
    return _prose(LEADING_COMMENT.findall(text)[0])


def _prose(comment: str) -> str:
    return " ".join(re.sub(r"(?m)^ *--", "", comment).split())
