"""The curve behind the suggested number of topics, and the topic tree."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from .theme import ACCENT, GREY, WARNING, base_figure, plain, topic_colour

_LABEL_LENGTH = 48


def curve_figure(curve: Sequence[tuple[int, float]], suggested: int, chosen: int) -> go.Figure:
    scores = dict(curve)
    figure = base_figure(260, showlegend=False, xaxis_title="Number of topics", yaxis_title="Separation")
    hover = "%{x} topics: %{y:.3f}<extra></extra>"
    figure.add_scatter(x=list(scores), y=list(scores.values()), mode="lines+markers", hovertemplate=hover)
    marker = {"size": 13, "color": ACCENT}
    figure.add_scatter(x=[suggested], y=[scores[suggested]], mode="markers", marker=marker, hoverinfo="skip")
    figure.add_annotation(x=suggested, y=scores[suggested], text="suggested", showarrow=False, yshift=18)
    if chosen != suggested:
        figure.add_vline(chosen, line={"color": WARNING, "dash": "dot"}, annotation_text="yours")
    return figure


def tree_figure(
    leaves: Sequence[int], branchings: pd.DataFrame, names: Mapping[int, str], sizes: Mapping[int, int]
) -> go.Figure:
    """`leaves` and `branchings` as `topic_tree` gives them."""
    figure = base_figure(max(260, 34 * len(leaves) + 90), showlegend=False)
    across, down = [], []
    for fork in branchings.itertuples():
        across += [fork.left_distance, fork.distance, fork.distance, fork.right_distance, None]
        down += [fork.left_place, fork.left_place, fork.right_place, fork.right_place, None]
    figure.add_scatter(x=across, y=down, mode="lines", line={"color": GREY, "width": 1.5}, hoverinfo="skip")
    figure.add_scatter(
        x=branchings["distance"],
        y=(branchings["left_place"] + branchings["right_place"]) / 2,
        mode="markers",
        marker={"color": GREY, "size": 7},
        text=[
            f"Topics {', '.join(map(str, under[:12]))}{', …' * (len(under) > 12)}"
            f"<br>{sum(sizes[number] for number in under):,} documents"
            for under in branchings["topics"]
        ],
        hovertemplate="%{text}<extra></extra>",
    )
    largest = max(*sizes.values(), 1)
    figure.add_scatter(
        x=[0] * len(leaves),
        y=list(range(len(leaves))),
        mode="markers",
        marker={
            "color": [topic_colour(number - 1) for number in leaves],
            "size": [8 + 18 * (sizes[number] / largest) ** 0.5 for number in leaves],
            "opacity": 1,
            "line": {"width": 0},
        },
        text=[f"{plain(names[number])}<br>{sizes[number]:,} documents" for number in leaves],
        hovertemplate="%{text}<extra></extra>",
    )
    labels = [f"{plain(names[number][:_LABEL_LENGTH])}  <b>{number}</b>" for number in leaves]
    figure.update_yaxes(
        tickvals=list(range(len(leaves))),
        ticktext=labels,
        autorange="reversed",
        showgrid=False,
        zeroline=False,
    )
    return figure.update_xaxes(title="Distance between topics", showgrid=False, zeroline=False)
