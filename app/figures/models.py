"""A model's coverage of a corpus, and the curve of a training run."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from mbay_core.model import LOW_COVERAGE

from .theme import ACCENT, WARNING, base_figure


def coverage_figure(coverage: pd.Series) -> go.Figure:
    """Draw how many documents have each share of known words."""
    counts, edges = np.histogram(coverage.dropna().to_numpy().clip(0, 1), bins=20, range=(0, 1))
    middles = (edges[:-1] + edges[1:]) / 2
    figure = base_figure(230, bargap=0.08, margin={"t": 8})
    figure.add_bar(
        x=middles,
        y=counts,
        marker_color=np.where(middles < LOW_COVERAGE, WARNING, ACCENT),
        customdata=np.column_stack([edges[:-1], edges[1:]]),
        hovertemplate="Documents with %{customdata[0]:.0%} to %{customdata[1]:.0%}: %{y:,}<extra></extra>",
    )
    figure.update_xaxes(title="Share of a document's words that the model knows", tickformat=".0%")
    return figure.update_yaxes(title="Documents")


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
