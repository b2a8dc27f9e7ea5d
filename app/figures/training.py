"""The curve of a training run."""

import plotly.graph_objects as go

from .theme import ACCENT, base_figure


def bound_figure(epochs: list[int], bounds: list[float], epochs_in_all: int) -> go.Figure:
    figure = base_figure(220, margin={"t": 8})
    figure.add_scatter(
        x=epochs,
        y=bounds,
        mode="lines+markers",
        line_color=ACCENT,
        hovertemplate="Pass %{x}: %{y:.3f} nats a word<extra></extra>",
    )
    figure.update_xaxes(
        title="Passes over the text", range=[0.5, epochs_in_all + 0.5], dtick=max(1, epochs_in_all // 10)
    )
    return figure.update_yaxes(title="Held-out bound")
