"""Blocks and figures on a Streamlit page.

Streamlit reads most text as Markdown, so users' text goes only through the escaping templates,
the figures, and the options of select boxes.
"""

import re
from collections.abc import Callable
from typing import Any, ParamSpec

import streamlit as st

from lodeflow.plots.style import CONFIG, Figure, NothingToDrawError, untitled
from lodeflow.report.blocks import Block, Heading, Notice, Table, html, is_card
from lodeflow.store.writing import frame_as_bytes

P = ParamSpec("P")
ROWS = 50  # of a table on the page; its download has all
WORKBOOK_ROWS = 20_000  # more take too long to write as a workbook


def start_page() -> None:
    st.session_state["cards"] = 0


def card() -> Any:
    st.session_state["cards"] += 1
    return st.container(key=f"card{st.session_state['cards']}", height="stretch")


def show(*blocks: Block) -> None:
    for block in blocks:
        if not is_card(block):
            st.html(html(block))
        elif block:
            with card():
                st.html(html(block))
                if isinstance(block, Table):
                    _offer_download(block)


def table(rows: Table, if_empty: str) -> None:
    show(rows if rows.size else Notice(if_empty))


def chart(draw: Callable[P, Figure], *arguments: P.args, **options: P.kwargs) -> None:
    """A figure, or the reason why there is none."""
    try:
        figure = draw(*arguments, **options)
    except NothingToDrawError as lack:
        show(Notice(str(lack)))
    else:
        show_figure(figure)


def show_figure(figure: Figure, size: str = "wide") -> None:
    """`size` names its class in the style sheet."""
    title, caption, figure = untitled(figure)
    with card():
        show(Heading(title, caption))
        key = f"{size}{st.session_state['cards']}"
        st.plotly_chart(figure, theme=None, config=CONFIG, key=key, alt=title)


def side_by_side(figures: list[Figure]) -> None:
    for start in range(0, len(figures), 2):
        pair = figures[start : start + 2]
        for column, figure in zip(st.columns(len(pair)), pair, strict=True):
            with column:
                show_figure(figure, "half")


def tabs(page: str, views: dict[str, Callable[[], None]]) -> None:
    """Only the open tab is worked out."""
    made = st.tabs(list(views), key=f"{page}-tab", on_change="rerun")
    for tab, view in zip(made, views.values(), strict=True):
        if tab.open:
            with tab:
                view()


def _offer_download(table: Table) -> None:
    format = "xlsx" if table.size <= WORKBOOK_ROWS else "csv"
    st.download_button(
        "Download for Excel" if format == "xlsx" else "Download as CSV",
        lambda: frame_as_bytes(table.whole(), format),
        f"{'-'.join(re.findall('[a-z0-9]+', table.title.lower()))}.{format}",
        key=f"download{st.session_state['cards']}",
        on_click="ignore",
        icon=":material/download:",
    )
