"""The SQL macros that apply rules, for rules in a frame."""

import json
from collections.abc import Iterable
from typing import Any

import polars as pl

from lodeflow.errors import InputError
from lodeflow.patterns.frames import as_elements, like
from lodeflow.store.database import Database, QueryError, script


def recommend(rules: Any, basket: Iterable[Any]) -> Any:
    """What else a basket is likely to want, by the result of `association_rules`."""
    items = [item for element in as_elements(basket) for item in element]
    return _apply("recommend", "rules", rules, items, '["VARCHAR"]')


def next_items(rules: Any, history: Iterable[Any]) -> Any:
    """What is likely to follow a list of items or elements, by a result of `sequence_rules`."""
    return _apply("next_items", "sequence_rules", rules, as_elements(history), '[["VARCHAR"]]')


def _apply(macro: str, view: str, rules: Any, given: list[Any], shape: str) -> Any:
    table = pl.DataFrame(rules)
    lacking = [name for name in ("step", "group_key") if name not in table.columns]
    with Database() as database:
        database.register(view, table.with_columns(**dict.fromkeys(lacking, pl.lit(""))))
        try:
            database.execute(script(f"macros/{macro}"))
            text = json.dumps(given, default=str)
            found = database.frame(f"FROM {macro}(from_json($given, '{shape}'))", {"given": text})
        except QueryError as error:
            raise InputError(
                f"This is no table of {view.replace('_', ' ')}: {error.cause}"
            ) from None
    return like(rules, found.drop(lacking))
