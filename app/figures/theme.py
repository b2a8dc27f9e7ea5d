"""What all figures share. They suit the light and the dark theme: the page supplies text and grid colours."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from ..colours import GREY, PALETTE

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
