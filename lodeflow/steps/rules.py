"""The `rules` step: frequent itemsets, strong rules, and which of them matter."""

from functools import partial
from typing import Any

import polars as pl

from lodeflow.config.mining_steps import RulesStep
from lodeflow.patterns.baskets import Baskets
from lodeflow.patterns.dataset import Dataset
from lodeflow.patterns.itemsets import itemset_columns
from lodeflow.patterns.rule_assessment import assess
from lodeflow.patterns.rules import find_rules, rule_columns
from lodeflow.steps import mining
from lodeflow.steps.groups import Group
from lodeflow.steps.job import Job
from lodeflow.steps.naming import Legend, Words
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted, percent


def run(job: Job[RulesStep]) -> Result:
    harvest = mining.mine_groups(job, _mine)
    tables, population, notes = harvest.tables, harvest.population, harvest.notes
    found, itemsets = tables["rules"], tables["itemsets"]
    best = found["rank"].count()
    if found.is_empty():
        has_pairs = (itemsets["length"] > 1).any()
        weak = "No rule is strong. Try a lower min_confidence."
        notes.append(
            weak
            if has_pairs
            else mining.hint("No two items are frequent together.", job, population)
        )
    elif not best:
        notes.append("No rule stands out from what chance and the sizes of the baskets would give.")
    summary = Summary(
        headline=f"{counted(len(found), 'rule')} from {counted(len(itemsets), 'itemset')} "
        f"in {counted(population, 'basket')}{harvest.in_groups}; {best:,} in best_rules",
        findings=mining.findings(
            found,
            lambda rule: {*rule["antecedent"], *rule["consequent"]},
            partial(_tell, harvest.words),
        ),
        notes=notes,
    )
    return Result(dict(tables), summary, {"population": population})


def dataset(group: Group, legend: Legend, *, held_out: bool = False) -> Dataset[Baskets]:
    return group.dataset(partial(_baskets, held_out), legend)


def _baskets(held_out: bool, lines: pl.DataFrame, taxonomy: pl.DataFrame | None) -> Baskets:
    return Baskets(lines.filter(is_held_out=held_out), taxonomy)


def _mine(step: RulesStep, legend: Legend, group: Group) -> mining.Mined:
    data = dataset(group, legend)
    rules = find_rules(data, step)
    later = dataset(group, legend, held_out=True) if step.holdout else None
    more = assess(rules, data, step, later)
    tables = {
        "rules": pl.DataFrame(rule_columns(rules, data.population, more)),
        "itemsets": pl.DataFrame(itemset_columns(rules.itemsets, data.population)),
    }
    return mining.mined(tables, rules.itemsets, data.population, step)


def _tell(words: Words, rule: dict[str, Any]) -> str:
    later = rule["holdout_confidence"]
    return (
        f"{percent(rule['confidence'])} of baskets with {words(rule['antecedent'])} also hold "
        f"{words(rule['consequent'])}, against "
        f"{percent(rule['confidence'] / rule['adjusted_lift'])} "
        f"of baskets of their size{'' if later is None else f'; later, {percent(later)} did'}."
    )
