"""The tab that compares two versions, which every page of results ends with."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from lodeflow import plots
from lodeflow.dashboard.choosing import Choice
from lodeflow.dashboard.drawing import ROWS, chart, show, tabs
from lodeflow.report import changes
from lodeflow.report.blocks import Notice


def tabs_with_changes(
    page: str, views: Mapping[str, Callable[[Choice], None]], choice: Choice
) -> None:
    views = {**views, "What changed": what_changed}
    tabs(page, {title: partial(view, choice) for title, view in views.items()})


def what_changed(choice: Choice) -> None:
    new, old, group = choice
    if not old:
        why = "A run makes a new one when the data or the settings have changed."
        show(Notice("There is only one version so far", why))
        return
    with st.spinner("Comparing the two versions"):
        told = changes.sentences(old, new, group)
    show(told)
    if new.manifest.kind == "segments":
        chart(plots.segment_moves, new, old)
    show(*changes.tables(old, new, ROWS, group))
