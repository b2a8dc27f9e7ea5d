"""Topics' shares over time and by group, one small panel a topic, and two groups compared."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..colours import GREY, topic_colour, translucent
from .theme import base_figure, heavy_figure, interval_figure, listed, plain, row_axis

_COLUMNS = 3
_HEADING, _TICKS = 34, 30  # pixels above and below a panel
_TITLE = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "bottom", "yshift": 4, "showarrow": False}
_HOVER = (
    "<b>%{customdata[0]}</b><br>%{customdata[1]:.1%} (%{customdata[2]:.1%} to %{customdata[3]:.1%})<br>"
    "Documents: %{customdata[4]:,} of %{customdata[5]:,}<extra></extra>"
)


def over_time_figure(
    shares: pd.DataFrame, titles: Mapping[int, str], period_names: Sequence[str], same_scale: bool
) -> go.Figure:
    """Draw a line in its band for each topic. `shares` are as `topic_shares` gives them for periods."""
    shares, traces = shares[shares["topic"].isin(titles)], []
    layout = _panel_layout(titles, 150, automargin=False)  # which would draw every panel again
    layout["margin"] |= {"l": 44, "pad": 6}
    layout["modebar"] = {"bgcolor": "rgba(0,0,0,0)", "color": GREY}
    for index, number in enumerate(titles):
        suffix, own, colour = _suffix(index), shares[shares["topic"] == number], topic_colour(number - 1)
        scaled = shares if same_scale else own
        # The wide interval of a nearly empty period must not flatten the rest.
        top = 1.04 * min(scaled["high"].max(), 1.6 * scaled["share"].max() + 0.02)
        layout[f"yaxis{suffix}"] |= _share_axis(top) | {"gridcolor": translucent(GREY, 0.25)}
        layout[f"xaxis{suffix}"] |= {"nticks": 4, "tickangle": 0, "showgrid": False}
        axes, (x, y) = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}, _band(own)
        band = {"fill": "toself", "fillcolor": translucent(colour, 0.18), "hoverinfo": "skip"}
        traces.append({"x": x, "y": y, "mode": "lines", "line": {"width": 0}, **band, **axes})
        points = {"x": own["group"].dt.strftime("%Y-%m-%d %H:%M").tolist(), "y": listed(own["share"])}
        looks: dict = {"line": {"color": colour, "width": 2}, "marker": {"size": 5 if len(own) <= 60 else 3}}
        traces.append({"mode": "lines+markers", **points, **looks, **_hover(own, period_names), **axes})
    return heavy_figure(**layout).add_traces(traces)


def by_group_figure(
    shares: pd.DataFrame, titles: Mapping[int, str], group_names: Sequence[str], same_scale: bool
) -> go.Figure:
    """Draw a bar for each group and topic. `shares` are as `topic_shares` gives them."""
    shares, traces = shares[shares["topic"].isin(titles)], []
    names = [plain(name) for name in group_names]
    layout = _panel_layout(titles, 24 * len(names) + 10, automargin=True)
    for index, number in enumerate(titles):
        suffix, own, colour = _suffix(index), shares[shares["topic"] == number], topic_colour(number - 1)
        layout[f"xaxis{suffix}"] |= _share_axis(1.05 * (shares if same_scale else own)["high"].max())
        layout[f"yaxis{suffix}"] |= row_axis(names) | {
            "showticklabels": index % _COLUMNS == 0,
            "showgrid": False,
        }
        x, axes = own["share"], {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
        line = {"array": own["high"] - x, "arrayminus": x - own["low"], "color": colour, "width": 3}
        bars = {"x": x, "orientation": "h", "marker_color": translucent(colour, 0.55), "error_x": line}
        traces.append(go.Bar(**bars, **_hover(own, names), **axes))
    return base_figure(bargap=0.35, **layout).add_traces(traces)


def comparison_figure(table: pd.DataFrame, titles: Mapping[int, str]) -> go.Figure:
    """Draw each topic's difference in its interval. `table` is as `compare_groups` gives it."""
    points = table.assign(**{name: 100 * table[name] for name in ("difference", "low", "high")})
    points["hover"] = [
        f"<b>{plain(titles[row.topic])}</b><br>A: {row.first_share:.1%}, B: {row.second_share:.1%}"
        f"<br>{row.difference:+.1f} points ({row.low:+.1f} to {row.high:+.1f})<extra></extra>"
        for row in points.itertuples()
    ]
    reach = 1.08 * points[["low", "high"]].abs().max(axis=None)
    return interval_figure(points, "difference", titles).update_xaxes(
        title="← more in A      difference in share, in percentage points      more in B →",
        range=[-reach, reach],
        tickformat="~g",
        zeroline=True,
        zerolinecolor=GREY,
    )


def _panel_layout(titles: Mapping[int, str], panel_height: int, automargin: bool) -> dict[str, Any]:
    """Lay the panels out in Plotly's grid. `make_subplots` would take most of a second for a few dozen."""
    columns, step = min(_COLUMNS, len(titles)), _HEADING + panel_height + _TICKS
    rows, gaps = -(-len(titles) // columns), {"xgap": 0.15, "ygap": 1 - panel_height / step}
    layout: dict[str, Any] = {"height": rows * step, "showlegend": False, "annotations": []}
    layout["grid"] = {"rows": rows, "columns": columns, "pattern": "independent", **gaps}
    layout["margin"] = {"t": _HEADING, "b": _TICKS}
    for index, title in enumerate(titles.values()):
        suffix = _suffix(index)
        for axis in "xy":
            layout[f"{axis}axis{suffix}"] = {"automargin": automargin, "zeroline": False, "fixedrange": True}
        panel = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain"}
        layout["annotations"].append(
            _TITLE | panel | {"text": f"<b>{plain(title)}</b>", "font": {"size": 13}}
        )
    return layout


def _suffix(index: int) -> str:
    """Return what follows the names of a panel's axes."""
    return str(index + 1) if index else ""


def _share_axis(top: float) -> dict[str, Any]:
    return {"range": [0, top], "tickformat": ".0%", "nticks": 4, "showgrid": True}


def _band(shares: pd.DataFrame) -> tuple[list[Any], list[Any]]:
    """Return the interval as polygons, one for each run of periods that have documents."""
    x: list[Any] = []
    y: list[Any] = []
    known = np.flatnonzero(shares["total"] > 0)
    starts, low, high = (shares[name].to_numpy() for name in ("group", "low", "high"))
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        x += [*np.datetime_as_string(starts[np.concatenate([run, run[::-1]])], unit="m").tolist(), None]
        y += [*low[run], *high[run][::-1], None]
    return x, y


def _hover(shares: pd.DataFrame, names: Sequence[str]) -> dict[str, Any]:
    numbers = shares[["share", "low", "high", "documents", "total"]].fillna(0).to_numpy().tolist()
    details = [[name, *row] for name, row in zip(names, numbers, strict=True)]
    return {"customdata": details, "hovertemplate": _HOVER}
