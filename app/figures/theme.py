"""What all figures share. They suit the light and the dark theme: the page supplies text and grid colours."""

import html
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike, NDArray

from ..colours import GREY, PALETTE, topic_colour
from ..safe_text import shorten

ACCENT, WARNING = PALETTE[0], PALETTE[1]
_FONT = {"family": '"Source Sans", sans-serif', "size": 12}


def base_figure(height: int = 380, **layout: Any) -> go.Figure:
    usual: dict[str, Any] = {
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "hoverlabel": {"align": "left", "namelength": -1},
        "xaxis": {"automargin": True},
        "yaxis": {"automargin": True},
    }
    # Merged here, as `update_layout` takes several times as long.
    layout |= {name: settings | layout.get(name, {}) for name, settings in usual.items()}
    colours = {"paper_bgcolor": "rgba(0,0,0,0)", "plot_bgcolor": "rgba(0,0,0,0)", "colorway": PALETTE}
    return go.Figure(layout={"height": height, **colours, **layout})


def heavy_figure(height: int, **layout: Any) -> go.Figure:
    """Return a figure for thousands of points.

    Show it with `theme=None`, and give it numbers through `listed`. style.css colours its text.
    Streamlit hands Plotly a copy of each new figure, which is drawn a second time unless Plotly can tell
    that nothing changed. It cannot with a template, automatic size or typed arrays.
    """
    hover = {"bgcolor": "#FFFFFF", "bordercolor": GREY, "font": _FONT | {"color": "#1C2530"}}
    figure = base_figure(height, datarevision=1, autosize=False, font=_FONT, hoverlabel=hover, **layout)
    figure.layout.template = None
    return figure


def listed(numbers: ArrayLike) -> list[Any]:
    return np.asarray(numbers, dtype=float).round(6).tolist()


def plain(text: object) -> str:
    """Escape users' text for a legend, tick, annotation or hover, where Plotly reads tags and `%{x}`."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%", "&#37;")


def row_axis(names: Sequence[str]) -> dict[str, Any]:
    """Return an axis with a row for each escaped name, from the top. Names like numbers stay names."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(names)}
    return ticks | {"range": [len(names) - 0.5, -0.5], "zeroline": False}


def topic_dot(topic: int, size: int, clear: bool) -> dict[str, Any]:
    """Return a topic's marker, which is hollow for a difference that may be chance."""
    hollow = {} if clear else {"symbol": "circle-open", "line": {"width": 2}}
    return {"color": topic_colour(topic - 1), "size": size} | hollow


def interval_figure(rows: pd.DataFrame, middle: str, titles: Mapping[int, str]) -> go.Figure:
    """Draw a row for each `topic`: a dot at `middle` on a line from `low` to `high`, with its `hover`."""
    figure = base_figure(90 + 30 * len(rows), showlegend=False)
    for index, row in enumerate(rows.to_dict("records")):
        x, dot = row[middle], topic_dot(row["topic"], 12, row["clear"])
        line = {"array": [row["high"] - x], "arrayminus": [x - row["low"]], "color": dot["color"], "width": 0}
        figure.add_scatter(x=[x], y=[index], marker=dot, error_x=line, hovertemplate=row["hover"])
    return figure.update_yaxes(row_axis([plain(shorten(titles[number], 40)) for number in rows["topic"]]))


def take_spot(spots: NDArray, size: ArrayLike, taken: list[NDArray]) -> int | None:
    """Return the first of `spots` (n, 2) where a label of this size covers none that is `taken`, and take it.

    Each of `taken` is a centre and a size, of shape (2, 2).
    """
    for index, spot in enumerate(spots):
        if not any((2 * np.abs(spot - centre) < 0.99 * (other + size)).all() for centre, other in taken):
            taken.append(np.array([spot, size]))
            return index
    return None
