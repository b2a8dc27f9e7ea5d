"""The map of documents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from mbay_core.topics._ellipses import Ellipses

from .theme import ACCENT, GREY, WARNING, base_figure, plain, translucent

_MOST_SVG_DOTS = 2500
_LAYERS = 6
_HOVER_CHARACTERS = 180


@dataclass(frozen=True, eq=False)
class Colouring:
    """For each document a group, as an index into `names` and `colours`; without names, a number to shade."""

    values: NDArray
    names: Sequence[str] = ()
    colours: Sequence[str] = ()

    def colour_of(self, row: int) -> str:
        return self.colours[self.values[row]] if self.names else GREY


def hover_texts(texts: pd.Series) -> NDArray[np.object_]:
    """As `hover_text`, but quick enough for thousands."""
    starts = texts.str.slice(0, _HOVER_CHARACTERS).str.replace(r"[\x00-\x20]+", " ", regex=True)
    starts = starts.where(texts.str.len() <= _HOVER_CHARACTERS, starts + "…")
    lines = starts.str.replace(r"(.{1,50}$|.{25,50} |.{30})", "\\1\n", regex=True).str.rstrip()
    joined = plain("\0".join(lines.tolist())).replace("\n", "<br>")
    return np.array(joined.split("\0")[: len(texts)], dtype=object)


def map_figure(
    positions: NDArray, rows: NDArray, hover: NDArray, colouring: Colouring, selected: NDArray | None = None
) -> go.Figure:
    """Dots for `rows`, each with its `hover` text, and its row as custom data."""
    axis = {"visible": False}
    legend = {"itemsizing": "constant", "yanchor": "top", "y": 0.94, "tracegroupgap": 2}
    figure = base_figure(510, dragmode="lasso", xaxis=axis, yaxis=axis, legend=legend, margin={"t": 8})
    kind = go.Scatter if len(rows) <= _MOST_SVG_DOTS else go.Scattergl
    marker = {"size": 8 if len(rows) < 600 else 5.5 if len(rows) < 4000 else 4, "opacity": 0.75}
    values = colouring.values[rows]

    def dots(own: NDArray, heading: str, colour: dict[str, Any], **settings: Any) -> Any:
        return kind(
            x=positions[rows[own], 0],
            y=positions[rows[own], 1],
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
        shade = {"color": values, "colorscale": [ACCENT, GREY, WARNING], "colorbar": bar}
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
        x, y = outlines[np.array(colours) == colour].reshape(-1, 2).T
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


def add_signs(figure: go.Figure, signs: Mapping[str, tuple[NDArray, str]], arrow: bool = False) -> None:
    """Labels, each with its position and colour."""
    style = {
        "bgcolor": "rgba(255, 255, 255, 0.92)",
        "font": {"color": "#1C2530", "size": 12},
        "borderwidth": 2,
    }
    added = [
        style | {"text": f"<b>{plain(text)}</b>", "x": x, "y": y, "bordercolor": colour, "showarrow": arrow}
        for text, ((x, y), colour) in signs.items()
    ]
    figure.layout.annotations = [*figure.layout.annotations, *added]


def add_new_document(figure: go.Figure, position: NDArray) -> None:
    star = {"symbol": "star", "size": 18, "color": "#FFFFFF", "line": {"color": "#1C2530", "width": 2}}
    # Dots drawn with WebGL cover all that is not.
    on_top = type(figure.data[0])
    figure.add_trace(
        on_top(
            x=position[:1], y=position[1:], mode="markers", marker=star, name="Your text", hoverinfo="name"
        )
    )
