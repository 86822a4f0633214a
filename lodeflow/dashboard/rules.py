"""The Rules page."""

import streamlit as st

from lodeflow import plots
from lodeflow.dashboard import comparison
from lodeflow.dashboard.choosing import SEARCH_HINT, Choice, Topic, choose
from lodeflow.dashboard.drawing import ROWS, chart, show, table
from lodeflow.plots.results import Results
from lodeflow.plots.rules import NO_RULE, RuleFilter, counts, listing, rule_name
from lodeflow.report import rules
from lodeflow.report.blocks import Notice
from lodeflow.report.findings import findings, nothing_found

TOPIC = Topic(
    "Rules",
    "Which products are bought together?",
    ["rules"],
    "basket_rules: {kind: rules, input: sales, min_support: 0.005, max_length: 3}",
)
ORDERS = {
    "evidence": "Strongest evidence",
    "confidence": "Surest",
    "lift": "Furthest above chance",
    "baskets": "Most baskets",
    "revenue": "Most revenue",
    "missed": "Most missed baskets",
}
RULES_OFFERED = 200


def page(results: Results) -> None:
    if not (choice := choose(results, TOPIC)):
        return
    show(rules.tiles(choice.result, choice.group))
    views = {
        "Findings": _findings,
        "Explore": _explore,
        "One rule's history": _history,
        "Try a basket": _basket,
    }
    if not counts(choice.result, RuleFilter(group=choice.group))["rules"]:
        views = {"Findings": lambda choice: show(nothing_found(choice.result))}
    comparison.tabs_with_changes("rules", views, choice)


def _findings(choice: Choice) -> None:
    only = RuleFilter(group=choice.group)
    show(findings(choice.result, choice.group))
    chart(plots.item_network, choice.result, only)
    chart(plots.strongest_rules, choice.result, only)


def _explore(choice: Choice) -> None:
    columns = st.columns([1.7, 1.4, 1.1, 1.1, 1.1], vertical_alignment="bottom")
    search = columns[0].text_input("Product", placeholder=SEARCH_HINT, key="rules-search")
    order = columns[1].selectbox("Sort by", list(ORDERS), format_func=ORDERS.__getitem__)
    only = RuleFilter(
        search,
        columns[2].number_input("At least this often (%)", 0, 100, step=5) / 100,
        columns[3].number_input("At least times chance", 0.0, step=0.5, format="%.1f"),
        columns[4].number_input("At least baskets", 0, step=50),
        st.toggle("Only the best rules, which beat chance and repeat no simpler one"),
        choice.group,
    )
    found = rules.table(choice.result, only, order, ROWS)
    table(found, NO_RULE)
    if found.size:
        chart(plots.support_against_confidence, choice.result, only)
        if search:
            chart(plots.item_network, choice.result, only)


def _history(choice: Choice) -> None:
    first, second = st.columns([1, 2.5])
    search = first.text_input("Product", placeholder=SEARCH_HINT, key="history-search")
    found = listing(
        choice.result, RuleFilter(search, group=choice.group), "evidence", RULES_OFFERED
    )
    if found.is_empty():
        show(Notice("No rule has such a product."))
        return
    offered = {rule_name(choice.result, rule): rule for rule in found.iter_rows(named=True)}
    rule = offered[second.selectbox("Rule", list(offered))]
    sides = rule["antecedent"], rule["consequent"]
    chart(plots.rule_history, choice.result, *sides, choice.group)
    show(rules.history(choice.result, *sides, choice.group))


def _basket(choice: Choice) -> None:
    result = choice.result
    best = listing(result, RuleFilter(group=choice.group), "evidence", 1)
    items = sorted(result.labels, key=result.labels.__getitem__)
    basket = st.multiselect(
        "Products in the basket",
        items,
        best["antecedent"][0].to_list(),
        result.labels.__getitem__,
        f"basket-{result.name}-{result.number}",
        placeholder="Type to find a product",
        select_all=False,
    )
    if basket:
        table(
            rules.suggestions(result, basket, choice.group),
            "No rule applies to this basket. Add another product.",
        )
    else:
        show(Notice("Put a product in the basket to see what goes with it."))
