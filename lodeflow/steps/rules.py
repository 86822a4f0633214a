"""The `rules` step: frequent itemsets and strong rules."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from lodeflow import progress
from lodeflow.config.mining_steps import RulesStep
from lodeflow.patterns.itemsets import Baskets
from lodeflow.patterns.rules import rule_tables
from lodeflow.steps.job import Job
from lodeflow.steps.scope import FINDINGS, Namer, at_level, purchases_sql
from lodeflow.store.database import Database
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted, percent

CANDIDATES = 10_000


def run(job: Job[RulesStep]) -> Result:
    step, source = job.step, job.input
    progress.report("reading baskets")
    with Database() as database:
        lines = database.frame(
            f"SELECT basket, item, is_oversize FROM ({purchases_sql(source, step)})"
        )
    oversize = lines.filter("is_oversize")["basket"].n_unique()
    lines = lines.remove("is_oversize")
    population = lines["basket"].n_unique()
    lines = at_level(lines, source, step.level)
    itemsets, rules = rule_tables(Baskets(lines["basket"], lines["item"], population), step)

    name = Namer(source, step.level, itemsets.filter(length=1)["items"].list.first())
    notes = []
    if oversize:
        notes.append(f"Baskets of more than {step.max_basket_size} items left out: {oversize:,}.")
    if rules.is_empty():
        has_pairs = (itemsets["length"] > 1).any()
        notes.append(
            f"No rule is strong. Try a lower {'min_confidence' if has_pairs else 'min_support'}."
        )
    summary = Summary(
        headline=f"{counted(len(rules), 'rule')} from {counted(len(itemsets), 'itemset')} "
        f"in {counted(population, 'basket')}",
        findings=list(islice(_findings(rules, population, name), FINDINGS)),
        notes=notes,
    )
    return Result({"rules": rules, "itemsets": itemsets}, summary, {"population": population})


def _findings(rules: pl.DataFrame, population: int, name: Namer) -> Iterator[str]:
    """The simplest rules of highest lift, each about other items than those before it."""
    told: set[str] = set()
    length = pl.col("antecedent").list.len() + pl.col("consequent").list.len()
    simplest = rules.filter(pl.col("lift") > 1).sort(length, maintain_order=True).head(CANDIDATES)
    for rule in simplest.iter_rows(named=True):
        items = {*rule["antecedent"], *rule["consequent"]}
        if told.isdisjoint(items):
            told |= items
            yield (
                f"{percent(rule['confidence'])} of baskets with {name(rule['antecedent'])} also "
                "hold "
                f"{name(rule['consequent'])}, against "
                f"{percent(rule['consequent_count'] / population)} of all baskets."
            )
