"""A table's units beside a model's: a file reads "2 years" as 2 if its other rows allow that."""

from collections.abc import Mapping

from lodeflow.errors import InputError
from lodeflow.ingest.units import quantity_in
from lodeflow.learning.preparation import Category
from lodeflow.steps.entities import find_column
from lodeflow.steps.training.family import Card
from lodeflow.store.database import identifier, literal


def as_trained(card: Card, units: Mapping[str, str]) -> dict[str, str]:
    """In SQL, the columns that were text in training. `units` are those of the rows to score."""
    texts = {}
    for feature in card.preparation.features if card.preparation else ():
        if not (column := find_column(list(units), feature.name)):
            continue
        unit, value = units[column], identifier(column)
        if isinstance(feature, Category):
            known = ((quantity_in(level, unit), level) for level in feature.levels)
            cases = [f"WHEN {n} THEN {literal(level)}" for n, level in known if n is not None]
            other = f"{value} || {literal(f' {unit}')}"
            texts[feature.name] = (
                f"CASE {value} {' '.join(cases)} ELSE {other} END" if cases else other
            )
        elif (trained := card.units.get(feature.name, unit)) != unit:
            raise InputError(
                f'The column "{column}" has the unit "{unit}", and the model learned it in '
                f'"{trained}". Convert it.'
            )
    return texts
