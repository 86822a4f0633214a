"""The share of each leading category in a customer's purchases, as columns of the features."""

import re

from lodeflow.config.features import SHARE, FeaturesStep
from lodeflow.config.sources import levels_in
from lodeflow.errors import ConfigError, suggest
from lodeflow.steps.job import Job
from lodeflow.store.database import Database, identifier, literal, script


def with_shares(
    database: Database, lines: str, job: Job[FeaturesStep]
) -> tuple[str, dict[str, str]]:
    """A query, and the category of each new column. The database has `features` and `cutoffs`."""
    source, plain = job.input.manifest.parameters, "FROM features ORDER BY as_of, entity"
    levels = levels_in(source) or [""]
    if not (column := job.step.category or levels[0]) or not job.step.max_categories:
        return plain, {}
    if column.lower() not in map(str.lower, columns := database.columns(lines)):
        raise ConfigError(f'category: the source has no "{column}". {suggest(column, columns)}')
    has_money = source["columns"]["price"] or source["columns"]["amount"]
    boundaries = database.rows("SELECT boundary FROM cutoffs ORDER BY boundary")
    ends = [f"TIMESTAMP {literal(boundary)}" for (boundary,) in boundaries]
    database.execute(
        script(
            "features/spending",
            transactions=lines,
            category=identifier(column),
            periods=" ".join(f"WHEN occurred_at < {end} THEN {end}" for end in ends),
            weight="amount" if has_money else "1",
        )
    )
    categories: dict[str, str] = {}
    for (category,) in database.rows(
        "SELECT category FROM spending WHERE category IS NOT NULL GROUP BY category "
        f"ORDER BY sum(weight) DESC, category LIMIT {job.step.max_categories}"
    ):
        name = SHARE + ("_".join(re.findall(r"\w+", category.lower())) or "other")
        while name in categories:
            name += "_"
        categories[name] = category
    query = script(
        "features/shares",
        shares=", ".join(
            f"sum(if(category = {literal(category)}, weight, 0)) / sum(weight) AS s{place}"
            for place, category in enumerate(categories.values())
        ),
        columns=", ".join(
            f"coalesce(s{place}, 0) AS {identifier(name)}" for place, name in enumerate(categories)
        ),
    )
    return query if categories else plain, categories
