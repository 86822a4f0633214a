"""The Sequences page."""

import streamlit as st

from lodeflow import plots
from lodeflow.dashboard import comparison
from lodeflow.dashboard.choosing import SEARCH_HINT, Choice, Topic, choose
from lodeflow.dashboard.drawing import ROWS, chart, show, table
from lodeflow.plots.results import Results
from lodeflow.plots.sequences import NO_JOURNEY, SequenceFilter, counts
from lodeflow.report import sequences
from lodeflow.report.findings import findings, nothing_found

TOPIC = Topic(
    "Sequences",
    "What comes next, and how soon?",
    ["sequences"],
    "journeys: {kind: sequences, input: sales, min_support: 0.02, max_gap: 60d, max_length: 2}",
)
ORDERS = {
    "evidence": "Strongest evidence",
    "entities": "Most common",
    "confidence": "Surest",
    "lift": "Furthest above chance",
}


def page(results: Results) -> None:
    if not (choice := choose(results, TOPIC)):
        return
    show(sequences.tiles(choice.result, choice.group))
    views = {"Journeys": _journeys, "Buying again": _again}
    kinds = (SequenceFilter(repurchases=again, group=choice.group) for again in (False, True))
    if not any(counts(choice.result, kind)["sequences"] for kind in kinds):
        views = {"Journeys": lambda choice: show(nothing_found(choice.result))}
    comparison.tabs_with_changes("sequences", views, choice)


def _journeys(choice: Choice) -> None:
    show(findings(choice.result, choice.group))
    columns = st.columns([1.5, 1, 1.5], vertical_alignment="bottom")
    only = SequenceFilter(
        columns[0].text_input("Product", placeholder=SEARCH_HINT),
        columns[1].selectbox("Sort by", list(ORDERS), format_func=ORDERS.__getitem__),
        columns[2].toggle("Only journeys that clearly beat chance"),
        group=choice.group,
    )
    found = sequences.table(choice.result, only, ROWS)
    if found.size:
        chart(plots.journey_flow, choice.result, only)
    table(found, NO_JOURNEY)


def _again(choice: Choice) -> None:
    search = st.text_input("Product", placeholder=SEARCH_HINT, key="again", width=420)
    only = SequenceFilter(search, "entities", repurchases=True, group=choice.group)
    found = sequences.table(choice.result, only, ROWS)
    if found.size:
        chart(plots.repurchase_cycles, choice.result, only)
    table(found, "No such product is bought again often enough to count.")
