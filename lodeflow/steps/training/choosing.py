"""Which of a table's columns a model reads."""

import numpy as np

from lodeflow.config.features import FEATURES
from lodeflow.config.models import ModelStep
from lodeflow.errors import ConfigError
from lodeflow.learning.columns import is_number, looks_like_id, why_unusable
from lodeflow.learning.preparation import Preparation
from lodeflow.steps.entities import default_features, named_columns
from lodeflow.steps.training.labelled import Labelled
from lodeflow.store.version import Version

ROWS_TO_PREPARE_ON = 200_000
# Tenure grows with the age of the data, so every scored row would lie beyond the training rows.
CUSTOMER_COLUMNS = [name for name in FEATURES if name != "tenure_days"]


def allowed_columns(labelled: Labelled, version: Version, step: ModelStep) -> list[str]:
    """A column that `features` names in full is meant, even if it looks like an id."""
    table, reserved = labelled.table, labelled.reserved
    usual = CUSTOMER_COLUMNS if version.manifest.kind == "features" else table.columns
    named = named_columns(table, step.features or default_features(version) or usual)
    for name in set(step.features) & set(reserved):
        if reserved[name] != "the split" or not is_number(table[name]):
            raise ConfigError(f'features: "{name}" is {reserved[name]}, so it is no feature.')
    barred = {*named_columns(table, step.exclude, "exclude"), *(set(reserved) - set(step.features))}
    if not (allowed := [name for name in named if name not in barred]):
        raise ConfigError(f'There is no column from which to predict "{labelled.target.name}".')
    return allowed


def prepare(
    labelled: Labelled, columns: list[str], version: Version, step: ModelStep
) -> Preparation:
    """Fitted on training rows. Ids are told on all rows, where a serial number has no gaps."""
    table, has_own_features = labelled.table, bool(default_features(version))
    doubtful = set() if has_own_features or version.manifest.kind == "features" else set(columns)
    ids = [n for n in columns if n in doubtful and n not in step.features and _is_id(labelled, n)]
    training = table[np.flatnonzero(labelled.split.train)[:ROWS_TO_PREPARE_ON]]
    preparation = Preparation.fit(
        training,
        [name for name in columns if name not in ids],
        one_unit=has_own_features,
        marks_blanks=True,
    )
    preparation.left_out = dict.fromkeys(ids, "an id") | preparation.left_out
    return preparation


def _is_id(labelled: Labelled, name: str) -> bool:
    column = labelled.table[name]
    if column.dtype.is_nested() or not looks_like_id(column):
        return False
    # Numbers with a stray word among them look like an id too, and are refused by name.
    return why_unusable(column, may_be_id=True) == "an id"
