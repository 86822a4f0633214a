"""Patterns in words, stored beside their lists so that a search of them reads one column."""

from collections.abc import Mapping

import polars as pl

from lodeflow.store.declarations import AND_SIGN, THEN_SIGN

PATTERN_COLUMNS = ("items", "pattern", "antecedent", "consequent")


def with_labels(
    tables: Mapping[str, pl.DataFrame], labels: Mapping[str, str]
) -> dict[str, pl.DataFrame]:
    """Add `item_labels` and, where labels differ from codes, a `<column>_text` for each list."""
    rows = sorted(labels.items())
    legend = pl.DataFrame(rows, {"item": pl.String(), "label": pl.String()}, orient="row")
    if any(item != label for item, label in rows):
        tables = {name: _with_texts(table, legend) for name, table in tables.items()}
    return {**tables, "item_labels": legend}


def _with_texts(table: pl.DataFrame, legend: pl.DataFrame) -> pl.DataFrame:
    label = pl.element().replace_strict(legend["item"], legend["label"], return_dtype=pl.String)

    def in_words(name: str) -> pl.Expr:
        if table.schema[name] == pl.List(pl.List(pl.String)):
            element = pl.element().list.eval(label).list.join(AND_SIGN)
            return pl.col(name).list.eval(element).list.join(THEN_SIGN)
        return pl.col(name).list.eval(label).list.join(AND_SIGN)

    return table.with_columns(
        **{f"{name}_text": in_words(name) for name in PATTERN_COLUMNS if name in table}
    )
