"""Topics' shares over time and by group, one small panel a topic, and two groups compared."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..colours import GREY, topic_colour, translucent
from .theme import base_figure, heavy_figure, listed, plain

_COLUMNS = 3
_HEADING, _TICKS = 34, 30  # pixels above and below a panel
_SHARE = (
    "%{customdata[1]:.1%} (%{customdata[2]:.1%} to %{customdata[3]:.1%})<br>"
    "Documents: %{customdata[4]:,} of %{customdata[5]:,}<extra></extra>"
)
_HOVER = "<b>%{customdata[0]}</b><br>" + _SHARE


def over_time_figure(
    shares: pd.DataFrame, titles: Mapping[int, str], period_names: Sequence[str], same_scale: bool
) -> go.Figure:
    """`shares` as from `topic_shares`, with periods for groups."""
    shares = shares[shares["topic"].isin(titles)]
    layout = _panel_layout(titles, 150, automargin=False)  # which would draw every panel again
    layout["margin"] |= {"l": 44, "pad": 6}
    layout["modebar"] = {"bgcolor": "rgba(0,0,0,0)", "color": GREY}
    traces: list[dict[str, Any]] = []
    for suffix, own, colour in _panels(shares, titles):
        scaled = shares if same_scale else own
        # The wide interval of a nearly empty period must not flatten the rest.
        top = 1.04 * min(scaled["high"].max(), 1.6 * scaled["share"].max() + 0.02)
        layout[f"yaxis{suffix}"] |= {
            "range": [0, top],
            "tickformat": ".0%",
            "nticks": 4,
            "gridcolor": translucent(GREY, 0.25),
        }
        layout[f"xaxis{suffix}"] |= {"nticks": 4, "tickangle": 0, "showgrid": False}
        axes, (x, y) = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}, _band(own)
        band = {"fill": "toself", "fillcolor": translucent(colour, 0.18), "hoverinfo": "skip"}
        traces.append({"x": x, "y": y, "mode": "lines", "line": {"width": 0}, **band, **axes})
        traces.append(
            {
                "x": own["group"].dt.strftime("%Y-%m-%d %H:%M").tolist(),
                "y": listed(own["share"]),
                "mode": "lines+markers",
                "line": {"color": colour, "width": 2},
                "marker": {"size": 5 if len(own) <= 60 else 3},
                "customdata": _details(own, period_names),
                "hovertemplate": _HOVER,
                **axes,
            }
        )
    return heavy_figure(**layout).add_traces(traces)


def by_group_figure(
    shares: pd.DataFrame, titles: Mapping[int, str], group_names: Sequence[str], same_scale: bool
) -> go.Figure:
    """`shares` as from `topic_shares`."""
    shares = shares[shares["topic"].isin(titles)]
    names = [plain(name) for name in group_names]
    layout = _panel_layout(titles, 24 * len(names) + 10, automargin=True)
    ticks = {"tickvals": list(range(len(names))), "ticktext": names, "range": [len(names) - 0.5, -0.5]}
    traces = []
    for place, (suffix, own, colour) in enumerate(_panels(shares, titles)):
        top = 1.05 * (shares if same_scale else own)["high"].max()
        layout[f"xaxis{suffix}"] |= {"range": [0, top], "tickformat": ".0%", "nticks": 5, "showgrid": True}
        layout[f"yaxis{suffix}"] |= ticks | {"showticklabels": place % _COLUMNS == 0, "showgrid": False}
        traces.append(
            go.Bar(
                x=own["share"],
                y=np.arange(len(own)),
                orientation="h",
                marker_color=translucent(colour, 0.55),
                error_x=_whiskers(own["share"], own, colour),
                customdata=_details(own, names),
                hovertemplate=_HOVER,
                xaxis=f"x{suffix}",
                yaxis=f"y{suffix}",
            )
        )
    return base_figure(bargap=0.35, **layout).add_traces(traces)


def comparison_figure(table: pd.DataFrame, titles: Mapping[int, str]) -> go.Figure:
    """`table` as from `compare_groups`. A difference that may be chance has a hollow dot."""
    figure = base_figure(90 + 30 * len(table), showlegend=False, margin={"t": 8})
    points = table.assign(**{name: 100 * table[name] for name in ("difference", "low", "high")})
    for place, (_, row) in enumerate(points.iterrows()):
        colour, own = topic_colour(row["topic"] - 1), points.iloc[[place]]
        figure.add_scatter(
            x=own["difference"],
            y=[place],
            mode="markers",
            marker={"color": colour, "size": 12, "symbol": "circle" if row["clear"] else "circle-open"},
            error_x=_whiskers(own["difference"], own, colour),
            hovertemplate=(
                f"<b>{plain(titles[row['topic']])}</b>"
                f"<br>A: {row['first_share']:.1%}, B: {row['second_share']:.1%}"
                f"<br>{row['difference']:+.1f} points ({row['low']:+.1f} to {row['high']:+.1f})"
                "<extra></extra>"
            ),
        )
    reach = 1.08 * points[["low", "high"]].abs().max(axis=None)
    figure.update_xaxes(
        title="← more in A      difference in share, in percentage points      more in B →",
        range=[-reach, reach],
        tickformat="~g",
        zeroline=True,
        zerolinecolor=GREY,
    )
    names = [plain(titles[number]) for number in table["topic"]]
    return figure.update_yaxes(
        tickvals=list(range(len(table))), ticktext=names, range=[len(table) - 0.5, -0.5], zeroline=False
    )


def _panels(shares: pd.DataFrame, titles: Mapping[int, str]) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Each panel's suffix for the names of its axes, its rows and its colour."""
    for place, number in enumerate(titles):
        yield _suffix(place), shares[shares["topic"] == number], topic_colour(number - 1)


def _panel_layout(titles: Mapping[int, str], panel_height: int, automargin: bool) -> dict[str, Any]:
    """Axes in a grid. `make_subplots` would take most of a second for a few dozen."""
    columns, step = min(_COLUMNS, len(titles)), _HEADING + panel_height + _TICKS
    height = -(-len(titles) // columns) * step
    layout: dict[str, Any] = {
        "height": height,
        "showlegend": False,
        "annotations": [],
        "margin": {"t": 0, "b": 0},
    }
    for place, title in enumerate(titles.values()):
        suffix, (row, column) = _suffix(place), divmod(place, columns)
        left, top = column / columns, 1 - (row * step + _HEADING) / height
        common = {"automargin": automargin, "zeroline": False, "fixedrange": True}
        layout[f"xaxis{suffix}"] = common | {
            "domain": [left, left + 1 / columns - 0.05],
            "anchor": f"y{suffix}",
        }
        layout[f"yaxis{suffix}"] = common | {
            "domain": [top - panel_height / height, top],
            "anchor": f"x{suffix}",
        }
        layout["annotations"].append(
            {"text": f"<b>{plain(title)}</b>", "x": left, "y": top, "xref": "paper", "yref": "paper"}
            | {"xanchor": "left", "yanchor": "bottom", "yshift": 4, "showarrow": False, "font": {"size": 13}}
        )
    return layout


def _suffix(place: int) -> str:
    return str(place + 1) if place else ""


def _band(shares: pd.DataFrame) -> tuple[list[Any], list[Any]]:
    """The interval as polygons, one for each run of periods that have documents."""
    x: list[Any] = []
    y: list[Any] = []
    known = np.flatnonzero(shares["total"] > 0)
    starts, low, high = (shares[name].to_numpy() for name in ("group", "low", "high"))
    for run in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        x += [*np.datetime_as_string(starts[np.concatenate([run, run[::-1]])], unit="m").tolist(), None]
        y += [*low[run], *high[run][::-1], None]
    return x, y


def _whiskers(middle: pd.Series, bounds: pd.DataFrame, colour: str) -> dict[str, Any]:
    return {
        "array": bounds["high"] - middle,
        "arrayminus": middle - bounds["low"],
        "color": colour,
        "width": 3,
    }


def _details(shares: pd.DataFrame, names: Sequence[str]) -> list[list[Any]]:
    numbers = shares[["share", "low", "high", "documents", "total"]].fillna(0).to_numpy().tolist()
    return [[name, *row] for name, row in zip(names, numbers, strict=True)]
