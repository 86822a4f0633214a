"""A `rules` step in words and tables."""

from collections.abc import Sequence

import polars as pl

from lodeflow.plots import rules as plots
from lodeflow.plots.results import StepResult
from lodeflow.plots.rules import RuleFilter
from lodeflow.report.blocks import Column, Table, Tile, Tiles, count_tile, first_of

CONFIDENCE = Column(
    "How often", "confidence", "share", "Confidence: the share of those baskets that also hold it."
)
EXPECTED = Column("By chance", "expected", "share", "The same share in any baskets of their size.")
LIFT = Column("Times chance", "adjusted_lift", "times", "Lift, adjusted for the baskets' sizes.")
BASKETS = Column("Baskets", "support_count", "count", "Support: the baskets with both sides.")
VERDICT = (
    pl.when("is_best")
    .then(pl.lit("Beats chance"))
    .when("is_redundant")
    .then(pl.lit("Repeats a simpler rule"))
    .otherwise(pl.lit("May be chance"))
)
COLUMNS = [
    Column("Baskets with", "antecedent_text"),
    Column("Also hold", "consequent_text"),
    CONFIDENCE,
    EXPECTED,
    LIFT,
    Column("Later on", "holdout_confidence", "share", "How often it held in the held-out period."),
    BASKETS,
    Column("Missed baskets", "missed_count", "count", "Baskets with the first side only."),
    Column("Revenue", "revenue", "count", "What the rule's products brought in its baskets."),
    Column("Verdict", VERDICT, "state"),
]
SUGGESTIONS = 20


def tiles(rules: StepResult, group: str | None = None) -> Tiles:
    counts = plots.counts(rules, RuleFilter(group=group))
    baskets = counts["baskets"] or rules.manifest.details["population"]
    where = " in any group" * bool(rules.groups)
    return Tiles(
        [
            Tile(f"{baskets:,}", "baskets studied"),
            Tile(f"{len(rules.labels):,}", f"products common enough to study{where}"),
            count_tile(counts["rules"], "rule found", "rules found"),
            count_tile(counts["best"], "best rule", "best rules, which clearly beat chance"),
        ]
    )


def table(rules: StepResult, only: RuleFilter, order: str, rows: int) -> Table:
    return Table(
        "Rules",
        "",
        COLUMNS,
        plots.listing(rules, only, order, rows),
        plots.counts(rules, only)["rules"],
        lambda: plots.listing(rules, only, order, None),
    )


def history(
    rules: StepResult, antecedent: Sequence[str], consequent: Sequence[str], group: str | None
) -> Table:
    return Table(
        "Version by version",
        "A row is blank where the rule was too rare or too unsure to be kept.",
        [
            Column("Version", pl.col("version").cast(pl.String)),
            Column("Day", pl.col("day").dt.strftime("%-d %b %Y")),
            *(CONFIDENCE, EXPECTED, LIFT, BASKETS),
        ],
        plots.history_of(rules, antecedent, consequent, group).reverse(),
    )


def suggestions(rules: StepResult, basket: Sequence[str], group: str | None) -> Table:
    from lodeflow.store.advice import recommend

    query = rules.script("rules_for_basket")
    applying = rules.fetch(query, group=rules.group(group), basket=tuple(basket))
    return first_of(
        "What to suggest",
        "Each product that the basket lacks, by the surest rule that applies.",
        [
            Column("Suggest", pl.col("item").replace(rules.labels)),
            Column("Because the basket holds", "antecedent_text"),
            CONFIDENCE,
            Column("Times an average basket", "lift", "times", "Lift."),
            BASKETS,
        ],
        recommend(applying, basket),
        SUGGESTIONS,
    )
