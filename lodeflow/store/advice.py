"""The SQL macros that apply rules, for rules in a frame."""

import json
from collections.abc import Iterable
from typing import Any

import polars as pl

from lodeflow.errors import InputError
from lodeflow.patterns.frames import as_elements, like
from lodeflow.store.database import Database, QueryError
from lodeflow.store.macros import create_macros

ABSENT = ("step", "group_key", "antecedent_text")  # from the frames of the Python API
KNOWN_ITEMS = """
    CREATE VIEW item_labels AS
    SELECT DISTINCT step, item, item AS label
    FROM (SELECT step, unnest({items}::VARCHAR[]) AS item FROM {view})
"""
# A frame has no labels, and may hold items that differ only in case.
EXACT_ITEMS = "CREATE OR REPLACE MACRO internal.is_meant(code, words, given) AS code = given"


def recommend(rules: Any, basket: Iterable[Any]) -> Any:
    """What else a basket is likely to want, by the result of `association_rules`."""
    return _apply(
        "recommend", "rules", rules, as_basket(basket), "list_concat(antecedent, consequent)"
    )


def next_items(rules: Any, history: Iterable[Any]) -> Any:
    """What is likely to follow a list of items or elements, by a result of `sequence_rules`."""
    items = "list_concat(flatten(antecedent), consequent)"
    return _apply("next_items", "sequence_rules", rules, as_history(history), items)


def as_basket(basket: Iterable[Any]) -> str:
    """The JSON that the macro `recommend` takes."""
    return json.dumps([item for element in as_elements(basket) for item in element], default=str)


def as_history(history: Iterable[Any]) -> str:
    """The JSON that the macro `next_items` takes."""
    return json.dumps(as_elements(history), default=str)


def _apply(macro: str, view: str, rules: Any, given: str, items: str) -> Any:
    table = pl.DataFrame(rules)
    lacking = [name for name in ABSENT if name not in table.columns]
    with Database() as database:
        database.register(view, table.with_columns(**dict.fromkeys(lacking, pl.lit(""))))
        try:
            database.execute(KNOWN_ITEMS.format(view=view, items=items))
            create_macros(database, [], also=macro)
            database.execute(EXACT_ITEMS)
            found = database.frame(f"FROM {macro}($given::JSON)", {"given": given})
        except QueryError as error:
            raise InputError(
                f"This is no table of {view.replace('_', ' ')}: {error.cause}"
            ) from None
    return like(rules, found.drop("label", *lacking))
