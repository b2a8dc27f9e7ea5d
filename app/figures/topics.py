"""Topics as cards, their curve and their tree. Every text is escaped here; `topics.css` has the styles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd
import plotly.graph_objects as go

from mbay_core.assets import GREY, topic_colour
from mbay_core.text.languages import language_name

from .theme import ACCENT, WARNING, base_figure, plain

_STABILITY = ((0.8, "Stable"), (0.6, "Fairly stable"), (0.0, "Unstable"))
_STABILITY_HELP = (
    "How much of the topic stays together when the documents are drawn again "
    "and clustered anew (the Jaccard overlap)."
)

_LABEL_LENGTH = 48


@dataclass(frozen=True)
class Card:
    number: int
    name: str
    documents: int
    share: float
    stability: float
    mix: Mapping[str, int]  # documents in each language that has some
    words: Mapping[str, Sequence[tuple[str, float]]]  # for each language to show: words and their weights


def card_html(card: Card) -> str:
    verdict = next(word for least, word in _STABILITY if card.stability >= least)
    facts = (
        f"<b>{card.documents:,}</b> document{'s' * (card.documents != 1)}",
        _percent(card.share),
        f'<span title="{_STABILITY_HELP}">{verdict} ({card.stability:.0%})</span>',
    )
    rows = "".join(_language_row(card, code) for code in card.words)
    others = sum(size for code, size in card.mix.items() if code not in card.words)
    rest = (
        f'<div class="topic-rest">{_percent(others / card.documents)} in other languages</div>'
        if others
        else ""
    )
    return (
        f'<div style="--topic: {topic_colour(card.number - 1)}">{heading_html(card)}'
        f'<div class="topic-facts">{" · ".join(facts)}</div>'
        f'<div class="topic-languages">{rows}</div>{rest}</div>'
    )


def heading_html(card: Card) -> str:
    return (
        f'<div class="topic-head">'
        f'<span class="topic-badge" style="{_paint(card.number)}">{card.number}</span>'
        f'<bdi class="topic-name">{escape(card.name)}</bdi></div>'
    )


def strip_html(cards: Sequence[Card]) -> str:
    """One bar that the topics share by size. What is left of it fits no topic."""
    parts = "".join(
        f'<span style="flex: {card.share:.4f} 1 0; {_paint(card.number)}" '
        f'title="{card.number}. {escape(card.name)}: {_percent(card.share)}">'
        f"{f'<b>{card.number}</b> <bdi>{escape(card.name)}</bdi>' if card.share >= 0.015 else ''}</span>"
        for card in cards
        if card.documents
    )
    rest = 1 - sum(card.share for card in cards)
    none = f'<span class="topic-none" style="flex: {rest:.4f} 1 0" title="No topic: {_percent(rest)}"></span>'
    return f'<div class="topic-strip">{parts}{none if rest > 1e-6 else ""}</div>'


def table_html(cards: Sequence[Card], languages: Sequence[str]) -> str:
    """Topics down, languages across."""
    head = "".join(f"<th>{escape(language_name(code))}</th>" for code in languages)
    body = "".join(
        f'<tr style="--topic: {topic_colour(card.number - 1)}"><th>{heading_html(card)}</th>'
        + "".join(f"<td>{_chips(card.words[code], code)}</td>" for code in languages)
        + "</tr>"
        for card in cards
    )
    return f'<div class="topic-table"><table><tr><th>Topic</th>{head}</tr>{body}</table></div>'


def _language_row(card: Card, code: str) -> str:
    size = card.mix.get(code, 0)
    share = size / max(card.documents, 1)
    return (
        f'<div class="topic-language" title="{size:,} of the topic\'s documents">'
        f"<span>{escape(language_name(code))}</span><span>{_percent(share) if size else '–'}</span>"
        f'<i><i style="width: {share:.1%}"></i></i></div>{_chips(card.words[code], code)}'
    )


def _chips(words: Sequence[tuple[str, float]], code: str) -> str:
    chips = "".join(
        f'<span style="--weight: {6 + 24 * weight**2:.0f}%">{escape(word)}</span>' for word, weight in words
    )
    return f'<div class="topic-words" dir="auto" lang="{escape(code)}">{chips}</div>'


def _paint(number: int) -> str:
    colour = topic_colour(number - 1)
    red, green, blue = bytes.fromhex(colour[1:])
    light = 0.299 * red + 0.587 * green + 0.114 * blue > 145
    return f"background: {colour}; color: {'#14181E' if light else '#FFFFFF'}"


def _percent(share: float) -> str:
    return "&lt;1%" if 0 < share < 0.005 else f"{share:.0%}"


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
