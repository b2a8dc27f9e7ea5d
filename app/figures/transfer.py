"""Figures of a transfer experiment. A "classifier" is any name, so they can compare models too."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ..colours import GREY, SEQUENTIAL, topic_colour, translucent
from .classify import distinct_names
from .theme import ACCENT, WARNING, base_figure, plain, row_axis

MEASURES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
# Both scales stay light enough for dark text in every cell.
_BLUES = SEQUENTIAL[:4]
_DIVERGING = ("#E08214", "#FDD49E", "#F7F7F7", _BLUES[1], _BLUES[3])
_ROOMY = 10  # up to this many columns, cells have room for decimals
_KINDS = {"zero_shot": ("Zero-shot", ACCENT), "in_language": ("In-language", WARNING)}
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}


def transfer_heatmap(mean: pd.DataFrame, deviation: pd.DataFrame, chosen: tuple[str, str]) -> go.Figure:
    """Draw sources down and targets across. A clicked point's x and y are its column and row."""
    figure = score_map(mean, lowest_shade(mean), deviation)
    rows, columns = np.nonzero(mean.notna().to_numpy())
    details = (_cells(100 * mean, "{:.1f}%") + _cells(100 * deviation, " ± {:.1f}")).to_numpy()
    # Heatmap cells send no selection, so unseen markers lie over them.
    figure.update_traces(hoverinfo="skip", hovertemplate=None)
    figure.add_scatter(
        x=columns,
        y=rows,
        mode="markers",
        marker={"size": 24, "symbol": "square", "color": "rgba(0,0,0,0)"},
        hovertext=[
            f"{plain(mean.index[row])} → {plain(mean.columns[column])}: {details[row, column]}"
            for row, column in zip(rows, columns, strict=True)
        ],
        hoverinfo="text",
        showlegend=False,
    )
    row, column = mean.index.get_loc(chosen[0]), mean.columns.get_loc(chosen[1])
    frame = {"x0": column - 0.5, "x1": column + 0.5, "y0": row - 0.5, "y1": row + 0.5}
    figure.add_shape(type="rect", **frame, line={"color": WARNING, "width": 3})
    return figure.update_layout(hovermode="closest", hoverdistance=80)


def lowest_shade(scores: pd.DataFrame) -> float:
    """Return the percentage at which the colour scale starts. It ends at 100."""
    return min(np.floor(10 * np.nanmin(scores)) * 10, 90)


def score_map(mean: pd.DataFrame, low: float, deviation: pd.DataFrame | None = None) -> go.Figure:
    """Draw a heatmap of percentages whose colour scale starts at `low`."""
    number = "{:.1f}" if len(mean.columns) <= _ROOMY else "{:.0f}"
    text = _cells(100 * mean, number) + (
        "" if deviation is None else _cells(100 * deviation, f"<br>±{number}")
    )
    return _grid(100 * mean, text, "Tested on", "Trained on", colorscale=_BLUES, zmin=low, zmax=100)


def difference_map(gain: pd.DataFrame) -> go.Figure:
    """Draw percentage points: blue for a gain, orange for a loss."""
    reach = max(2.0, 100 * np.nanmax(np.abs(gain)))
    text = _cells(100 * gain, "{:+z.1f}")
    return _grid(100 * gain, text, "Tested on", "Trained on", colorscale=_DIVERGING, zmin=-reach, zmax=reach)


def confusion_figure(counts: pd.DataFrame) -> go.Figure:
    """Draw given labels down and predicted across, shaded by their share of the row."""
    shares = counts.div(counts.sum(axis=1), axis=0)
    text = _cells(counts.where(counts > 0), "{:,.0f}")
    # Empty cells are see-through, or they would outshine the others on a dark page.
    scale = [(0, translucent(GREY, 0.12)), *zip(np.linspace(1e-6, 1, len(_BLUES)), _BLUES, strict=True)]
    return _grid(shares, text, "Predicted", "Given label", colorscale=scale, zmin=0, zmax=1)


def averages_figure(averages: pd.DataFrame) -> go.Figure:
    figure = base_figure(300, legend=_LEGEND, yaxis={"range": [0, 108], "ticksuffix": "%"})
    for column, (name, colour) in _KINDS.items():
        if averages[column].notna().any():
            figure.add_bar(
                x=[plain(classifier) for classifier in averages.index],
                y=100 * averages[column],
                name=name,
                marker_color=colour,
                texttemplate="%{y:.1f}",
                textposition="outside",
                hoverinfo="skip",
            )
    return figure.update_layout(showlegend=True)


def curve_figure(curve: pd.DataFrame) -> go.Figure:
    """Draw one classifier's accuracy against its number of examples."""
    figure = base_figure(
        legend=_LEGEND,
        xaxis={"type": "log", "tickvals": sorted(set(curve["examples"])), "title": "Examples of each label"},
        yaxis={"ticksuffix": "%", "title": "Accuracy"},
        showlegend=True,
    )
    for zero_shot, rows in curve.groupby("zero_shot"):
        name, colour = _KINDS["zero_shot" if zero_shot else "in_language"]
        figure.add_scatter(
            x=rows["examples"],
            y=100 * rows["accuracy"],
            error_y={"array": 100 * rows["std"], "thickness": 1},
            mode="lines+markers",
            name=name,
            line_color=colour,
            hovertemplate="%{x} examples: %{y:.1f}%",
        )
    return figure


def reliability_figure(bins: dict[str, pd.DataFrame]) -> go.Figure:
    """Draw a line for each name. On the diagonal, probabilities mean what they say."""
    axis = {"range": [0, 103], "ticksuffix": "%"}
    figure = base_figure(
        420,
        legend=_LEGEND,
        xaxis=axis | {"title": "Stated probability"},
        yaxis=axis | {"title": "Share right"},
    )
    figure.add_shape(type="line", x0=0, y0=0, x1=100, y1=100, line={"color": GREY, "dash": "dot"})
    for index, (name, table) in enumerate(bins.items()):
        figure.add_scatter(
            x=100 * table["probability"],
            y=100 * table["accuracy"],
            customdata=table["documents"],
            mode="lines+markers",
            name=plain(name),
            line_color=topic_colour(index),
            marker_size=5 + 20 * np.sqrt(table["documents"] / table["documents"].sum()),
            hovertemplate="Stated %{x:.0f}%, right %{y:.0f}%<br>%{customdata:,} predictions",
        )
    return figure.update_layout(showlegend=True)


def _cells(values: pd.DataFrame, pattern: str) -> pd.DataFrame:
    return values.map(lambda value: "" if pd.isna(value) else pattern.format(value))


def _grid(values: pd.DataFrame, text: pd.DataFrame, across: str, down: str, **colours: object) -> go.Figure:
    """Axes count cells, so that labels which look like numbers or dates stay labels."""
    roomy = len(values.columns) <= _ROOMY

    def axis(names: pd.Index, title: str) -> dict[str, object]:
        ticks = row_axis([plain(name) for name in distinct_names(list(names), 22)])
        return ticks | {"title": title, "fixedrange": True, "showgrid": False}

    figure = base_figure(
        110 + 52 * len(values) if roomy else 150 + 31 * len(values),
        xaxis=axis(values.columns, across) | {"side": "top", "range": [-0.5, len(values.columns) - 0.5]},
        yaxis=axis(values.index, down),
    )
    return figure.add_heatmap(
        z=values.to_numpy(dtype=float),
        text=text.to_numpy(),
        texttemplate="%{text}",
        textfont={"size": 13 if roomy else 10, "color": "#0B0F14"},
        customdata=[[f"{plain(row)} → {plain(column)}" for column in values.columns] for row in values.index],
        hovertemplate="%{customdata}: %{text}<extra></extra>",
        hoverongaps=False,
        showscale=False,
        xgap=2,
        ygap=2,
        **colours,
    )
