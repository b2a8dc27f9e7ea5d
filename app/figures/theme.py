"""What all figures share. They suit the light and the dark theme: the page supplies text and grid colours."""

import html
from typing import Any

import plotly.graph_objects as go

from mbay_core._palette import GREY, PALETTE, SEQUENTIAL, topic_colour, translucent

__all__ = [
    "ACCENT",
    "CHART_CONFIG",
    "GREY",
    "SEQUENTIAL",
    "WARNING",
    "base_figure",
    "plain",
    "topic_colour",
    "translucent",
]

ACCENT, WARNING = PALETTE[0], PALETTE[1]
CHART_CONFIG = {"displaylogo": False}  # the logo is a link to another host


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


def plain(text: object) -> str:
    """Users' text for a legend, tick, annotation or hover template, where Plotly reads tags and `%{x}`."""
    return html.escape(str(text), quote=False).replace("$", "&#36;").replace("%", "&#37;")
