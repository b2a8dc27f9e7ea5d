"""The map of documents."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from mbay_core.assets import GREY, translucent
from mbay_core.explore.ellipses import Ellipses

from .theme import ACCENT, WARNING, heavy_figure, listed, plain

_LAYERS = 6
_PLOT_PIXELS, _SIGN_PIXELS = np.array([780, 450]), np.array([30, 24])  # about, on a laptop
_NUDGES = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
_HOVER_CHARACTERS = 180
_LINE = re.compile(r".{1,50}$|.{25,50} |.{30}")  # shorter in scripts without spaces, whose letters are wide


@dataclass(frozen=True, eq=False)
class Colouring:
    """For each document a group, as an index into `names` and `colours`; without names, a number to shade."""

    values: NDArray
    names: Sequence[str] = ()
    colours: Sequence[str] = ()

    def colour_of(self, row: int) -> str:
        return self.colours[self.values[row]] if self.names else GREY


def hover_texts(texts: pd.Series) -> NDArray[np.object_]:
    """The start of each text, escaped and broken into lines. `textwrap` is too slow for thousands."""
    starts = (" ".join(text.split()) for text in texts.str.slice(0, 2 * _HOVER_CHARACTERS).tolist())
    cut = (text[:_HOVER_CHARACTERS] + "…" * (len(text) > _HOVER_CHARACTERS) for text in starts)
    return np.array(
        [plain("\n".join(_LINE.findall(text))).replace("\n", "<br>") for text in cut], dtype=object
    )


def map_figure(
    positions: NDArray, rows: NDArray, hover: NDArray, colouring: Colouring, selected: NDArray | None = None
) -> go.Figure:
    """Dots for `rows`, each with its `hover` text, and its row as custom data."""
    # The whole map's extent, so that neither a filter nor a wide ellipse moves the dots.
    low, high = np.nanmin(positions, axis=0), np.nanmax(positions, axis=0)
    margin = np.where(high > low, 0.06 * (high - low), 1)
    x, y = (
        {"visible": False, "range": ends} for ends in np.column_stack([low - margin, high + margin]).tolist()
    )
    legend = {"itemsizing": "constant", "yanchor": "top", "y": 0.94, "tracegroupgap": 2}
    tools = {"bgcolor": "rgba(0,0,0,0)", "color": GREY, "activecolor": ACCENT}
    figure = heavy_figure(
        470, dragmode="lasso", xaxis=x, yaxis=y, legend=legend, modebar=tools, margin={"t": 8}
    )
    marker = {"size": 8 if len(rows) < 600 else 5.5, "opacity": 0.75}
    values = colouring.values[rows]

    def dots(own: NDArray, heading: str, colour: dict[str, Any], **settings: Any) -> Any:
        # Not a `go.Scatter`, whose every point would be checked once more when it is added.
        return dict(
            x=listed(positions[rows[own], 0]),
            y=listed(positions[rows[own], 1]),
            mode="markers",
            marker=marker | colour,
            text=hover[own],
            customdata=rows[own].tolist(),
            hovertemplate=f"<b>{heading}</b><br>%{{text}}<extra></extra>",
            selectedpoints=None
            if selected is None
            else np.flatnonzero(np.isin(rows[own], selected)).tolist(),
            unselected={"marker": {"opacity": 0.15}},
            **settings,
        )

    if not colouring.names:
        bar = {"title": "Uncertainty", "thickness": 12, "len": 0.5, "tickformat": ".0%"}
        shade = {"color": listed(values), "colorscale": [ACCENT, GREY, WARNING], "colorbar": bar}
        return figure.add_trace(
            dots(np.arange(len(rows)), "Uncertainty %{marker.color:.0%}", shade, showlegend=False)
        )
    # In layers, or the group that is drawn last would cover the others and seem the largest.
    groups = np.unique(values)
    layers = _LAYERS if len(groups) <= 8 and len(rows) > 600 else 1
    traces = []
    for layer in range(layers):
        for group in groups:
            name, own = plain(colouring.names[group]), np.flatnonzero(values == group)[layer::layers]
            colour = {"color": colouring.colours[group]}
            traces.append(dots(own, name, colour, name=name, legendgroup=str(group), showlegend=layer == 0))
    return figure.add_traces(traces).update_layout(showlegend=True)


def add_ellipses(figure: go.Figure, ellipses: Ellipses, colours: Sequence[str]) -> None:
    """One trace a colour, with gaps between its outlines: Plotly's own shapes take quadratic time."""
    gaps = np.full((len(ellipses), 1, 2), np.nan)
    outlines = np.concatenate([ellipses.outlines(), gaps], axis=1)
    for colour in dict.fromkeys(colours):
        x, y = listed(outlines[np.array(colours) == colour].reshape(-1, 2).T)
        figure.add_scatter(
            x=x,
            y=y,
            mode="lines",
            line={"color": colour, "width": 1.5},
            fill="toself",
            fillcolor=translucent(colour, 0.08),
            hoverinfo="skip",
            showlegend=False,
        )


def add_rings(figure: go.Figure, positions: NDArray, colours: Sequence[str]) -> None:
    """Marks the dots that have an ellipse."""
    ring = {"symbol": "circle-open", "size": 11, "color": colours, "line": {"width": 2}}
    x, y = listed(positions.T)
    figure.add_scatter(x=x, y=y, mode="markers", marker=ring, hoverinfo="skip", showlegend=False)


def add_signs(figure: go.Figure, signs: Mapping[str, tuple[Ellipses, str]]) -> None:
    """A label in each ellipse, with its colour. One that would hide its ellipse or a label steps aside."""
    style = {
        "bgcolor": "rgba(255, 255, 255, 0.92)",
        "font": {"color": "#1C2530", "size": 12},
        "borderwidth": 2,
        "showarrow": False,
    }
    pixel = np.ptp([figure.layout.xaxis.range, figure.layout.yaxis.range], axis=1) / _PLOT_PIXELS
    taken, annotations = np.empty((0, 2)), []
    for text, (ellipse, colour) in signs.items():
        position, reach = ellipse.centre[0], np.sqrt(ellipse.shape[0].diagonal())
        if (reach < 0.8 * _SIGN_PIXELS * pixel).all():
            position = position + np.array([reach[0] + 0.6 * _SIGN_PIXELS[0] * pixel[0], 0])
        spots = position + _NUDGES * _SIGN_PIXELS * pixel
        covered = (np.abs(spots[:, None] - taken) < 0.99 * _SIGN_PIXELS * pixel).all(axis=2).any(axis=1)
        x, y = spots[covered.argmin()]
        taken = np.vstack([taken, [x, y]])
        annotations.append(style | {"text": f"<b> {plain(text)} </b>", "x": x, "y": y, "bordercolor": colour})
    figure.layout.annotations = annotations


def add_new_document(figure: go.Figure, position: NDArray) -> None:
    star = {"symbol": "star", "size": 18, "color": "#FFFFFF", "line": {"color": "#1C2530", "width": 2}}
    for axis, value in zip((figure.layout.xaxis, figure.layout.yaxis), position.tolist(), strict=True):
        margin = 0.04 * (axis.range[1] - axis.range[0])
        axis.range = (min(axis.range[0], value - margin), max(axis.range[1], value + margin))
    x, y = listed(position[:, None])
    figure.add_scatter(x=x, y=y, mode="markers", marker=star, name="Your text", hoverinfo="name")
