"""The dashboard's pages, and how they follow the project."""

from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

import streamlit as st

from lodeflow.dashboard import models, pipeline, rules, segments, sequences, shop
from lodeflow.dashboard.drawing import show, start_page
from lodeflow.errors import LodeflowError
from lodeflow.plots.results import Results
from lodeflow.report.blocks import Notice

PAGES = {
    "Pipeline": (pipeline.page, "account_tree"),
    "Rules": (rules.page, "shopping_basket"),
    "Sequences": (sequences.page, "route"),
    "Segments": (segments.page, "groups"),
    "Models": (models.page, "query_stats"),
}
STYLES = (("lodeflow.report", "templates/blocks.css"), ("lodeflow.dashboard", "dashboard.css"))
SECONDS_BETWEEN_CHECKS = 3
ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">
<rect width="32" height="32" rx="7" fill="#16697a"/>
<path d="M10 8v16h13" fill="none" stroke="#fff" stroke-width="4"/></svg>"""


def show_project(folder: Path) -> None:
    """What Streamlit runs at each visit and each click."""
    # Streamlit would fetch an emoji or a Material icon for the browser's tab from another host.
    st.set_page_config(f"Lodeflow · {folder.name}", ICON, layout="wide")
    st.logo(ICON)
    styles = (files(package).joinpath(name).read_text("utf-8") for package, name in STYLES)
    st.html(f"<style>{''.join(styles)}</style>")
    stamp = shop.stamp(folder)
    pages = [
        st.Page(
            partial(_show_page, page, folder, stamp),
            title=title,
            icon=f":material/{icon}:",
            url_path=title.lower(),
        )
        for title, (page, icon) in PAGES.items()
    ]
    st.navigation(pages, position="top").run()
    _watch(folder, stamp)


def _show_page(page: Callable[[Results], None], folder: Path, stamp: shop.Stamp) -> None:
    start_page()
    try:
        page(shop.results_at(folder, stamp))
    except (LodeflowError, OSError) as error:
        advice = f"{error}\nThis command finds damaged or missing files:"
        show(Notice("These results cannot be read", advice, "failure", "lodeflow verify"))


@st.fragment(run_every=SECONDS_BETWEEN_CHECKS)
def _watch(folder: Path, shown: shop.Stamp) -> None:
    if shop.stamp(folder) != shown:
        st.rerun()
