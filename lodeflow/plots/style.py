"""What all figures share: colours, type, and users' text made safe for Plotly."""

import html
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import plotly.graph_objects as go

from lodeflow.arrays import Floats
from lodeflow.errors import LodeflowError

Figure: TypeAlias = go.Figure
Spec = dict[str, Any]  # a trace, shape or annotation, as Plotly's JSON has it

INK, MUTED, FAINT, LINE, WHITE = "#1f2a37", "#5f6b7a", "#aab4bf", "#e6eaee", "#ffffff"
ACCENT, WARM, GOOD, BAD = "#16697a", "#d9822b", "#2e7d5b", "#c0392b"
PALETTE = (
    *(ACCENT, "#e09f3e", "#7b6bb1", "#c8553d", "#5aa9d6"),
    *("#6a994e", "#d37fa8", "#8c6d46", "#34497e", "#a3a838", "#7a2e4d", "#55c1a7"),
)
OPPOSITES = [[0, "#e3a764"], [0.5, "#f7f7f5"], [1, "#62a9b6"]]
FONT = '"Source Sans", system-ui, "Segoe UI", Helvetica, Arial, sans-serif'
CONFIG = {"displayModeBar": False, "responsive": True}
ROW_HEIGHT = 38  # room for a label of two lines

_AXIS = {
    "gridcolor": LINE,
    "linecolor": LINE,
    "zeroline": False,
    "ticks": "",
    "ticklabelstandoff": 7,
    "automargin": True,
    "fixedrange": True,
    "tickfont": {"color": MUTED},
    "title": {"font": {"size": 13, "color": MUTED}, "standoff": 12},
}
_TEMPLATE = {
    "layout": {
        "xaxis": _AXIS,
        "yaxis": _AXIS,
        "colorway": PALETTE,
        "barcornerradius": 3,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": WHITE, "bordercolor": FAINT, "font": {"color": INK}},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "annotationdefaults": {"showarrow": False},
    }
}
MARGIN = {"l": 8, "r": 16, "t": 12, "b": 8}
TITLE_HEIGHT, LEGEND_HEIGHT = 70, 30


class NothingToDrawError(LodeflowError):
    """A result lacks what a figure shows. The message says how to get it."""


def text(words: object, width: int = 0, lines: int = 2) -> str:
    """Users' text as Plotly's markup, in `lines` of `width` if there is a width."""
    rows = [str(words)]
    if width:
        rows = textwrap.wrap(rows[0], width, max_lines=lines, placeholder="…")
    # Plotly also reads $...$ as TeX, and %{...} as a template.
    marks = {ord("$"): "&#36;", ord("{"): "&#123;"}
    return "<br>".join(html.escape(row, quote=False).translate(marks) for row in rows)


def tips(sentences: Iterable[str]) -> Spec:
    """What a trace says of each point under the pointer."""
    return {"hovertext": [text(sentence, 60, 8) for sentence in sentences], "hoverinfo": "text"}


def tint(colour: str, strength: float) -> str:
    """A colour thinned with white."""
    channels = (round(255 - (255 - value) * strength) for value in bytes.fromhex(colour[1:]))
    return f"#{bytes(channels).hex()}"


def named_rows(names: Sequence[object], width: int = 34) -> Spec:
    """A y axis with a name at 0, 1, 2..., downwards. Equal names stay apart, unlike categories."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [text(name, width) for name in names],
        "range": [len(names) - 0.5, -0.5],
        "tickfont": {"color": INK, "size": 12},
        "showgrid": False,
    }


def canvas(low: float, high: float) -> Spec:
    """An axis that only places things."""
    return {"visible": False, "range": [low, high]}


def titled(words: str) -> Spec:
    return {"title": {"text": text(words)}}


def box(x: float, y: float, markup: str, colour: str) -> Spec:
    """A label in a tinted frame."""
    frame = {"bgcolor": tint(colour, 0.1), "bordercolor": tint(colour, 0.7), "borderpad": 5}
    return {"x": x, "y": y, "text": markup, "font": {"size": 12}} | frame


def round_steps(low: float, high: float) -> list[float]:
    """Round numbers to mark on a logarithmic axis."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ratio = high / low
    steps = (1, 1.5, 2, 3, 5, 7) if ratio < 15 else (1, 2, 5) if ratio < 300 else (1,)
    marks = [step * 10.0**power for power in powers for step in steps]
    return marks if sum(low <= mark <= high for mark in marks) > 1 else sorted({low, high})


def bend(start: tuple[float, float], end: tuple[float, float]) -> tuple[Floats, Floats]:
    """The x and y of a curve that leaves and arrives level."""
    along = np.linspace(0, 1, 20)
    x = start[0] + (end[0] - start[0]) * along
    y = start[1] + (end[1] - start[1]) * along**2 * (3 - 2 * along)
    return x.round(3), y.round(3)


def separate_lines(spans: Iterable[tuple[Any, Any]]) -> list[Any]:
    """Coordinates that draw each span as a line of its own."""
    return [end for span in spans for end in (*span, None)]


def figure(
    title: str, caption: str, traces: list[Spec], height: float, above: int = 0, **layout: Any
) -> Figure:
    """`title` and `caption` are plain text, and stay in `layout.meta` for pages to set.

    `above` is the height of any labels over the plot, which the title must clear.
    """
    above += LEGEND_HEIGHT * bool(layout.get("showlegend"))
    return Figure(
        [{"type": "scatter"} | trace for trace in traces],
        {
            "template": _TEMPLATE,
            "meta": {"title": title, "caption": caption},
            "title": {
                "text": text(title),
                "subtitle": {"text": text(caption, 120, 3), "font": {"size": 12, "color": MUTED}},
                "x": 0.01,
                "y": 1,
                "yanchor": "top",
                "pad": {"t": 12},
            },
            "font": {"family": FONT, "size": 13, "color": INK},
            "paper_bgcolor": WHITE,
            "plot_bgcolor": WHITE,
            "height": round(height) + TITLE_HEIGHT,
            "margin": MARGIN | {"t": MARGIN["t"] + TITLE_HEIGHT + above},
            "showlegend": False,
        }
        | layout,
    )


def drawable(*attempts: Callable[[], Figure]) -> list[Figure]:
    """The figures that have something to show."""
    figures = []
    for attempt in attempts:
        with suppress(NothingToDrawError):
            figures.append(attempt())
    return figures


def untitled(drawn: Figure) -> tuple[str, str, Figure]:
    """Take off the title and caption, for a page that sets them as text, which can wrap."""
    words, layout = drawn.layout.meta, drawn.layout
    layout.title, layout.meta = None, None
    layout.height -= TITLE_HEIGHT
    layout.margin.t = MARGIN["t"]
    return words["title"], words["caption"], drawn
