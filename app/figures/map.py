"""The map of documents."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from ..analysis.ellipses import Ellipses
from ..colours import GREY, translucent
from .theme import ACCENT, WARNING, heavy_figure, listed, plain, take_spot

_LAYERS = 6
_PLOT_PIXELS, _SIGN_PIXELS = np.array([780, 450]), np.array([30, 24])  # about, on a laptop
_NUDGES = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1)])
_SIGN = {
    "bgcolor": "rgba(255, 255, 255, 0.92)",
    "font": {"color": "#1C2530", "size": 12},
    "borderwidth": 2,
    "showarrow": False,
}
_ARROW = {"axref": "x", "ayref": "y", "arrowhead": 2, "arrowcolor": GREY, "text": ""}
_ARROW_PIXELS, _WORD_PIXELS = 110, np.array([75, 19])
_UNCROWDED = 15  # ellipses
_STRENGTHS = (1.5, 0.9, 0.5)  # of the smallest, middle and largest third of many ellipses
_HOVER_CHARACTERS = 180
_LINE = re.compile(r".{1,50}$|.{25,50} |.{30}")  # shorter in scripts without spaces, whose letters are wide


@dataclass(frozen=True, eq=False)
class Colouring:
    """Each document's group, as an index into `names` and `colours`. Without names, a number to shade."""

    values: NDArray
    names: Sequence[str] = ()
    colours: Sequence[str] = ()


def hover_texts(texts: pd.Series) -> NDArray[np.object_]:
    """Return the start of each text, escaped and broken into lines. `textwrap` is too slow."""
    starts = (" ".join(text.split()) for text in texts.str.slice(0, 2 * _HOVER_CHARACTERS).tolist())
    cut = (text[:_HOVER_CHARACTERS] + "…" * (len(text) > _HOVER_CHARACTERS) for text in starts)
    return np.array(
        [plain("\n".join(_LINE.findall(text))).replace("\n", "<br>") for text in cut], dtype=object
    )


def map_figure(
    positions: NDArray, rows: NDArray, hover: NDArray, colouring: Colouring, selected: NDArray | None = None
) -> go.Figure:
    """Draw dots for `rows`, each with its `hover` text, and its row as custom data."""
    # The whole map's extent, so that a filter does not move the dots.
    low, high = np.nanmin(positions, axis=0), np.nanmax(positions, axis=0)
    margin = np.where(high > low, 0.06 * (high - low), 1)
    x, y = (
        {"visible": False, "range": ends} for ends in np.column_stack([low - margin, high + margin]).tolist()
    )
    legend = {"itemsizing": "constant", "yanchor": "top", "y": 0.94, "tracegroupgap": 2}
    tools = {"bgcolor": "rgba(0,0,0,0)", "color": GREY, "activecolor": ACCENT}
    figure = heavy_figure(
        470, dragmode="pan", xaxis=x, yaxis=y, legend=legend, modebar=tools, margin={"t": 8}
    )
    figure.layout.meta = {"rim": [(low - 3 * margin).tolist(), (high + 3 * margin).tolist()]}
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


def add_ellipses(
    figure: go.Figure, ellipses: Ellipses, colour: str, group: int | None = None, strength: float = 1
) -> None:
    """Draw ellipses that hide and show with the dots of their `group`. The axes widen to hold them."""
    outlines = ellipses.outlines(48 if len(ellipses) < 20 else 24)
    if strength != 1:  # one of many is cut off at the map's rim, rather than shrink all the others
        outlines = outlines.clip(*figure.layout.meta["rim"])
    _include(figure, outlines.reshape(-1, 2))
    line = {"color": translucent(colour, min(strength, 1)), "width": 1.5 if strength >= 1 else 1}
    _add_polygons(figure, outlines, line, translucent(colour, 0.08 * strength**2), group)


def add_centre(figure: go.Figure, ellipse: Ellipses, group: int | None) -> None:
    """Draw a topic's centre in a sign's colours, as its own would be lost among the dots."""
    line = {"color": "#1C2530", "width": 1.5}
    _add_polygons(figure, ellipse.outlines(24), line, translucent("#FFFFFF", 0.4), group)


def _add_polygons(figure: go.Figure, outlines: NDArray, line: dict, fill: str, group: int | None) -> None:
    """Add one trace with gaps between the outlines, since Plotly's own shapes take quadratic time."""
    x, y = listed(np.concatenate([outlines, np.full((len(outlines), 1, 2), np.nan)], axis=1).reshape(-1, 2).T)
    figure.add_scatter(
        x=x,
        y=y,
        mode="lines",
        line=line,
        fill="toself",
        fillcolor=fill,
        hoverinfo="skip",
        showlegend=False,
        legendgroup=None if group is None else str(group),
    )


def add_document_ellipses(figure: go.Figure, ellipses: Ellipses, rows: NDArray, colouring: Colouring) -> None:
    """Among many, the larger ones are fainter: they cross more of the others, and say less."""
    crowding = min(_UNCROWDED / len(rows), 1) ** 0.25
    rank = np.linalg.det(ellipses.shape).argsort().argsort() * len(_STRENGTHS) // len(rows)
    groups = colouring.values[rows] if colouring.names else np.zeros(len(rows), dtype=int)
    for group, tier in sorted(
        set(zip(groups.tolist(), rank.tolist(), strict=True)), key=lambda pair: -pair[1]
    ):
        own = ellipses[(groups == group) & (rank == tier)]
        strength = 1 if crowding == 1 else crowding * _STRENGTHS[tier]
        if colouring.names:
            add_ellipses(figure, own, colouring.colours[group], group, strength)
        else:
            add_ellipses(figure, own, GREY, None, strength)


def add_arrows(figure: go.Figure, position: NDArray, arrows: Mapping[str, NDArray]) -> None:
    """Draw where each word pulls a document. Only the arrows' lengths among each other mean anything."""
    pixel = _pixel(figure)
    longest = max(np.linalg.norm(move / pixel) for move in arrows.values())
    taken: list[NDArray] = []
    tips = []
    for word, move in arrows.items():
        tip = move / pixel * _ARROW_PIXELS / longest
        # Words that pull the same way would cover each other's names.
        label = tip * (1 + 12 / np.linalg.norm(tip))
        spots = label + np.outer(range(4 * len(arrows)), (0, np.copysign(_WORD_PIXELS[1] / 2, tip[1])))
        label = spots[take_spot(spots, _WORD_PIXELS, taken) or 0]
        (x, y), (word_x, word_y) = position + tip * pixel, position + label * pixel
        figure.add_annotation(_ARROW, x=x, y=y, ax=position[0], ay=position[1])
        side = "left" if tip[0] >= 0 else "right"
        figure.add_annotation(_SIGN | {"borderwidth": 0}, x=word_x, y=word_y, text=plain(word), xanchor=side)
        tips.append(position + (label + np.array([np.copysign(_WORD_PIXELS[0], tip[0]), 0])) * pixel)
    _include(figure, np.array(tips))


def add_signs(figure: go.Figure, signs: Mapping[str, tuple[Ellipses, str]]) -> None:
    """Label each ellipse in its colour. A label that would hide its ellipse or another steps aside."""
    pixel = _pixel(figure)
    taken: list[NDArray] = []
    annotations = []
    for text, (ellipse, colour) in signs.items():
        position, reach = ellipse.centre[0], np.sqrt(ellipse.shape[0].diagonal())
        if (reach < 0.8 * _SIGN_PIXELS * pixel).all():
            position = position + np.array([reach[0] + 0.6 * _SIGN_PIXELS[0] * pixel[0], 0])
        spots = position + _NUDGES * _SIGN_PIXELS * pixel
        x, y = spots[take_spot(spots, _SIGN_PIXELS * pixel, taken) or 0]
        annotations.append(_SIGN | {"text": f"<b> {plain(text)} </b>", "x": x, "y": y, "bordercolor": colour})
    figure.layout.annotations = annotations


def add_new_document(figure: go.Figure, position: NDArray) -> None:
    star = {"symbol": "star", "size": 18, "color": "#FFFFFF", "line": {"color": "#1C2530", "width": 2}}
    _include(figure, position[None])
    x, y = listed(position[:, None])
    figure.add_scatter(x=x, y=y, mode="markers", marker=star, name="Your text", hoverinfo="name")


def _pixel(figure: go.Figure) -> NDArray:
    """Return a pixel's width and height in the map's units."""
    return np.ptp([figure.layout.xaxis.range, figure.layout.yaxis.range], axis=1) / _PLOT_PIXELS


def _include(figure: go.Figure, points: NDArray) -> None:
    margins = 12 * _pixel(figure)
    for axis, values, margin in zip(
        (figure.layout.xaxis, figure.layout.yaxis), points.T, margins, strict=True
    ):
        axis.range = (min(axis.range[0], values.min() - margin), max(axis.range[1], values.max() + margin))
