"""The curve of a training run."""

import plotly.graph_objects as go

from .theme import ACCENT, base_figure


def held_out_figure(epochs: list[int], values: list[float], epochs_in_all: int, title: str) -> go.Figure:
    figure = base_figure(220, margin={"t": 8})
    figure.add_scatter(
        x=epochs,
        y=values,
        mode="lines+markers",
        line_color=ACCENT,
        hovertemplate="Pass %{x}: %{y:.3f}<extra></extra>",
    )
    figure.update_xaxes(
        title="Passes over the text", range=[0.5, epochs_in_all + 0.5], dtick=max(1, epochs_in_all // 10)
    )
    return figure.update_yaxes(title=title)
