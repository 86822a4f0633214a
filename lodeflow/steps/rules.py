"""The `rules` step: frequent itemsets, strong rules, and which of them matter."""

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

from lodeflow.config.mining_steps import RulesStep
from lodeflow.patterns.baskets import Baskets
from lodeflow.patterns.dataset import Dataset
from lodeflow.patterns.itemsets import itemset_table
from lodeflow.patterns.rule_assessment import assess
from lodeflow.patterns.rules import find_rules, rule_table
from lodeflow.steps import mining
from lodeflow.steps.job import Job
from lodeflow.steps.naming import Naming, Words
from lodeflow.steps.scope import Group, lines_of
from lodeflow.store.records import Summary
from lodeflow.store.result import Result
from lodeflow.wording import counted, percent


def run(job: Job[RulesStep]) -> Result:
    naming = Naming(job.input, job.step.level)
    step, notes = naming.with_items_resolved(job.step)
    results, frequent, population = [], [], 0
    with lines_of(job, naming) as (groups, scope_notes):
        for group in groups:
            data = dataset(group, naming)
            with mining.naming_group(group.key):
                rules = find_rules(data, step)
                later = dataset(group, naming, held_out=True) if step.holdout else None
                more = assess(rules, data, step, later)
            tables = {
                "rules": rule_table(rules, data.population, more),
                "itemsets": itemset_table(rules.itemsets, data.population),
                "levels": mining.level_table(rules.itemsets.levels),
            }
            results.append({name: mining.keyed(table, group.key) for name, table in tables.items()})
            frequent.append(rules.itemsets.vocabulary.items)
            population += data.population

    tables = mining.stacked(results)
    found, itemsets = tables["rules"], tables["itemsets"]
    best = found["rank"].count()
    if found.is_empty():
        has_pairs = (itemsets["length"] > 1).any()
        weak = "No rule is strong. Try a lower min_confidence."
        notes.append(
            weak
            if has_pairs
            else mining.hint("No two items are frequent together.", step, population)
        )
    elif not best:
        notes.append("No rule stands out from what chance and the sizes of the baskets would give.")
    summary = Summary(
        headline=f"{counted(len(found), 'rule')} from {counted(len(itemsets), 'itemset')} "
        f"in {counted(population, 'basket')}{mining.in_groups(groups)}; {best:,} in best_rules",
        findings=mining.findings(
            found,
            lambda rule: {*rule["antecedent"], *rule["consequent"]},
            partial(_tell, naming.words_for(pl.concat(frequent))),
        ),
        notes=scope_notes + notes,
    )
    return Result(dict(tables), summary, {"population": population})


def dataset(group: Group, naming: Naming, *, held_out: bool = False) -> Dataset[Baskets]:
    def load(read: Callable[[], pl.DataFrame]) -> Baskets:
        return Baskets(read().filter(is_held_out=held_out), naming.taxonomy)

    return Dataset([partial(load, read) for read in group.partitions], naming.taxonomy)


def _tell(words: Words, rule: dict[str, Any]) -> str:
    later = rule["holdout_confidence"]
    return (
        f"{percent(rule['confidence'])} of baskets with {words(rule['antecedent'])} also hold "
        f"{words(rule['consequent'])}, against "
        f"{percent(rule['confidence'] / rule['adjusted_lift'])} "
        f"of baskets of their size{'' if later is None else f'; later, {percent(later)} did'}."
    )
