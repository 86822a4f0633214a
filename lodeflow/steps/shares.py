"""The share of each leading category in a customer's purchases, as columns of the features."""

import re

import polars as pl

from lodeflow.config.features import SHARE, FeaturesStep
from lodeflow.errors import ConfigError, suggest
from lodeflow.steps.job import Job
from lodeflow.store.database import Database, identifier, script


def with_shares(
    database: Database, features: pl.DataFrame, lines: str, job: Job[FeaturesStep]
) -> tuple[pl.DataFrame, dict[str, str]]:
    """Also returns the category of each new column. The database has the `cutoffs`."""
    source = job.input.manifest.parameters
    levels = (source["products"] or {}).get("hierarchy") or [None]
    if not (column := job.step.category or levels[0]) or not job.step.max_categories:
        return features, {}
    if column.lower() not in map(str.lower, columns := database.columns(lines)):
        raise ConfigError(f'category: the source has no "{column}". {suggest(column, columns)}')
    has_money = source["columns"]["price"] or source["columns"]["amount"]
    query = script(
        "features/shares",
        transactions=lines,
        category=identifier(column),
        weight="amount" if has_money else "1",
    )
    shares = database.frame(query, {"most": job.step.max_categories})
    categories: dict[str, str] = {}
    for (category,), rows in shares.group_by("category", maintain_order=True):
        name = SHARE + ("_".join(re.findall(r"\w+", category.lower())) or "other")
        while name in categories:
            name += "_"
        categories[name] = category
        own = rows.select("entity", "as_of", pl.col("share").alias(name))
        features = features.join(own, on=["entity", "as_of"], how="left", maintain_order="left")
        features = features.with_columns(pl.col(name).fill_null(0))
    return features, categories
