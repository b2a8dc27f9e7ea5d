"""A document's probabilities, and the words behind them."""

import html

import pandas as pd
import plotly.graph_objects as go

from ..safe_text import shorten
from .theme import ACCENT, GREY, WARNING, base_figure, plain, translucent

_FAINTEST = 0.12  # of the weightiest word's contribution
_MOST_MARKS = 50


def probability_figure(probabilities: pd.Series, chosen: list[str], most: int = 6) -> go.Figure:
    shown = probabilities.nlargest(most)
    figure = _bars([shorten(name, 28) for name in shown.index])
    return figure.add_bar(
        x=shown.to_numpy(),
        marker_color=[ACCENT if name in chosen else GREY for name in shown.index],
        orientation="h",
        texttemplate="%{x:.0%}",
        textposition="outside",
        hoverinfo="skip",
    ).update_xaxes(range=[0, 1.2])


def words_figure(words: pd.DataFrame) -> go.Figure:
    """Bars to the right speak for the label, bars to the left against."""
    # Directional isolates keep a right-to-left word from reordering its gloss.
    names = [
        f"\u2068{shorten(row.word, 20)}\u2069"
        + (f" (\u2068{shorten(row.gloss, 20)}\u2069)" if row.gloss else "")
        for row in words.itertuples()
    ]
    return _bars(names).add_bar(
        x=words["contribution"],
        marker_color=[ACCENT if value > 0 else WARNING for value in words["contribution"]],
        orientation="h",
        hovertemplate="%{x:+.2f} in log odds<extra></extra>",
    )


def highlighted_text(text: str, spans: pd.DataFrame, limit: int = 20_000) -> str:
    """HTML of the text as it was written, with its weighty words marked."""
    strength = spans["contribution"] / max(spans["contribution"].abs().max(), 1e-12)
    marked = spans.assign(strength=strength)[(strength.abs() >= _FAINTEST) & (spans["end"] <= limit)]
    marked = marked.loc[marked["strength"].abs().nlargest(_MOST_MARKS).index].sort_values("start")
    pieces, position = [], 0
    for start, end, contribution, share in marked.itertuples(index=False):
        if start < position:
            continue
        colour = translucent(ACCENT if share > 0 else WARNING, round(0.12 + 0.45 * abs(share), 2))
        # The underline tells "against" from "for" without colour.
        style = f"background:{colour};color:inherit" + (
            ";text-decoration:underline dotted" if share < 0 else ""
        )
        pieces += [
            html.escape(text[position:start]),
            f'<mark style="{style}" title="{contribution:+.2f}">{html.escape(text[start:end])}</mark>',
        ]
        position = end
    pieces.append(html.escape(text[position:limit]) + ("…" if len(text) > limit else ""))
    return f'<div class="mbay-text" dir="auto" style="max-height:26rem;overflow:auto">{"".join(pieces)}</div>'


def _bars(names: list[str]) -> go.Figure:
    return base_figure(
        12 + 26 * len(names),
        margin={"t": 4},
        xaxis={"visible": False, "fixedrange": True},
        yaxis={
            "tickvals": list(range(len(names))),
            "ticktext": [plain(name) for name in names],
            "range": [len(names) - 0.5, -0.5],
            "fixedrange": True,
            "showgrid": False,
            "zeroline": False,
        },
    )
