"""The Segments page."""

from functools import partial

import streamlit as st

from lodeflow import plots
from lodeflow.dashboard import comparison
from lodeflow.dashboard.choosing import Choice, Topic, choose
from lodeflow.dashboard.drawing import ROWS, chart, show, side_by_side, table
from lodeflow.plots import names
from lodeflow.plots.results import Results
from lodeflow.plots.segments import CURVES, map_axes, titles
from lodeflow.plots.style import drawable
from lodeflow.report import segments
from lodeflow.report.blocks import Notice

TOPIC = Topic(
    "Segments",
    "Which kinds of customer are there?",
    ["segments"],
    "customers: {kind: features, input: sales}\n"
    "tiers: {kind: segments, input: customers, method: kmeans, k: auto}",
)


def page(results: Results) -> None:
    if choice := choose(results, TOPIC):
        show(segments.tiles(choice.result))
        views = {
            "Profiles": _profiles,
            "Map": _map,
            "How they were made": _making,
            "Members": _members,
        }
        comparison.tabs_with_changes("segments", views, choice)


def _profiles(choice: Choice) -> None:
    show(segments.profiles(choice.result, ROWS), *segments.doubts(choice.result))
    chart(plots.segment_sizes, choice.result)
    chart(plots.segment_traits, choice.result)


def _map(choice: Choice) -> None:
    result, ends = choice.result, []
    if len(axes := list(map_axes(result))) > 2:
        for column, label in zip(st.columns(3), ("Across", "Up"), strict=False):
            name = partial(names.feature_name, result)
            ends.append(column.selectbox(label, axes, None, name, placeholder="Automatic"))
    chart(plots.segment_map, result, *ends)


def _making(choice: Choice) -> None:
    result = choice.result
    curves = drawable(
        *(partial(plots.elbow, result, c) for c in CURVES), partial(plots.k_distances, result)
    )
    side_by_side(curves)
    if "segment_tree" in result.manifest.tables:
        chart(plots.dendrogram, result)
        chart(plots.nested_clusters, result)
    show(segments.measures(result))
    if not curves:
        how = "With k: auto it draws the elbow, and with method: dbscan the k-distance curve."
        show(Notice("This step was told how to divide, so it tried no other way", how))


def _members(choice: Choice) -> None:
    named = titles(choice.result)
    first, second, _ = st.columns([1.5, 1, 1])
    segment = first.selectbox("Segment", list(named), None, named.__getitem__, placeholder="All")
    search = second.text_input("Id", placeholder="All or part of it").strip()
    table(segments.members(choice.result, segment, search, ROWS), "No member has such an id.")
