"""Themes and topics as cards, words and a tree. Every text is escaped here; `topics.css` has the styles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import starmap
from pathlib import Path

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from scipy.cluster import hierarchy

from mbay_core.errors import counted
from mbay_core.text import language_name
from mbay_core.topics import Level, Quote

from ..analysis.findings import Finding, percent
from ..analysis.shares import CONFIDENCE
from ..colours import GREY, TONE_COLOURS, ink_on, topic_colour
from .theme import base_figure, plain, row_axis

STYLES = Path(__file__).parent.parent / "topics.css"

_STABILITY = ((0.8, "stable"), (0.6, "fairly stable"), (0.0, "unstable"))
_STABILITY_HELP = "How much of it stays together when all the work is done anew on half of the documents."
_GLOSS_HELP = "The nearest word for each of its content words, in order. It is no translation."
_GENERATED_HELP = "Written by your language model"
_QUOTES_OPEN = 3
_LABEL_LENGTH = 48
_FULL_BAR = 0.5  # the share that fills a card's bar


@dataclass(frozen=True, eq=False)
class Card:
    level: Level
    number: int
    name: str
    terms: pd.DataFrame  # as `Topics.terms` gives them
    shares: pd.Series  # its row of `Breakdown.shares`
    stability: float
    lacks_subject: bool
    languages: Mapping[str, tuple[float, pd.DataFrame]]  # a language's share of its documents, and terms
    quotes: Sequence[tuple[Quote, str]]  # each with its tone, or ""
    wording: pd.Series  # its row of `wording`
    parts: int  # its topics
    unit: str  # what terms are counted in: "documents", or "passages" if documents were cut up


def card_html(card: Card) -> str:
    verdict = next((word for least, word in _STABILITY if card.stability >= least), "")  # NaN has none
    size = int(card.shares["documents"])
    facts = (
        "<b>No subject</b>" * card.lacks_subject,
        f'<b title="{_GENERATED_HELP}">Generated name</b>' * bool(card.wording.get("generated_name")),
        counted(size, "document"),
        f"{card.parts} topics" * (card.parts > 1),
        f'<span title="{_STABILITY_HELP}">{verdict} ({card.stability:.0%})</span>' * bool(verdict),
    )
    languages = "".join(
        f'<span title="{escape(percent(share))} of its documents">{escape(language_name(code))}</span>'
        f'<div lang="{escape(code)}"><bdi>{_terms(terms, card.unit)}</bdi></div>'
        for code, (share, terms) in card.languages.items()
        if len(terms)
    )
    summary = _marked("Generated summary", _GENERATED_HELP, card.wording.get("generated_summary", ""))
    quotes = "".join(starmap(quote_html, card.quotes[:_QUOTES_OPEN]))
    if more := card.quotes[_QUOTES_OPEN:]:
        title = escape(", ".join(language_name(quote.language) for quote, _ in more))
        quotes += f"<details><summary>{title}</summary>{''.join(starmap(quote_html, more))}</details>"
    return (
        f'<div style="--topic: {topic_colour(card.number - 1)}">{name_html(card.number, card.name)}'
        f'<div class="topic-terms"><bdi>{_terms(card.terms, card.unit)}</bdi></div>'
        f'<div class="topic-facts">{" · ".join(filter(None, facts))}</div>{_shares(card.shares.fillna(0))}'
        f'<div class="topic-languages">{languages}</div>{summary}{quotes}</div>'
    )


def name_html(number: int, name: str) -> str:
    colour = topic_colour(number - 1)
    return (
        f'<div class="topic-head"><span class="topic-badge" style="background: {colour}; '
        f'color: {ink_on(colour)}">{number}</span><bdi class="topic-name">{escape(name)}</bdi></div>'
    )


def quote_html(quote: Quote, tone: str = "") -> str:
    side = f' style="border-color: {TONE_COLOURS[tone]}" title="{tone.capitalize()}"' if tone else ""
    reading = _marked("Generated translation", _GENERATED_HELP, quote.translation)
    return (
        f'<div class="topic-quote"{side}>'
        f'<div dir="auto" lang="{escape(quote.language)}">{escape(quote.text)}</div>'
        f"{reading or _marked('Gloss', _GLOSS_HELP, quote.gloss)}</div>"
    )


def finding_html(finding: Finding) -> str:
    return (
        f'<div class="topic-finding" style="--topic: {topic_colour(finding.topic - 1)}">'
        f"<b>{escape(finding.claim)}</b><span>{escape(finding.evidence)}</span></div>"
    )


def words_html(names: Mapping[int, str], words: pd.DataFrame, languages: Sequence[str]) -> str:
    """Draw themes or topics down and languages across. `words` are as `Topics.words` gives them."""
    chips: dict[tuple[int, str], str] = {}
    for number, code, _, word, weight in words.itertuples(index=False):
        chip = f'<span style="--weight: {6 + 24 * weight**2:.0f}%">{escape(word)}</span>'
        chips[number, code] = chips.get((number, code), "") + chip
    head = "".join(f"<th>{escape(language_name(code))}</th>" for code in languages)
    body = "".join(
        f'<tr style="--topic: {topic_colour(number - 1)}"><th>{name_html(number, name)}</th>'
        + "".join(
            f'<td><div class="topic-words" dir="auto" lang="{escape(code)}">'
            f"{chips.get((number, code), '')}</div></td>"
            for code in languages
        )
        + "</tr>"
        for number, name in names.items()
    )
    return f'<div class="topic-table"><table><tr><th></th>{head}</tr>{body}</table></div>'


def _marked(kind: str, meaning: str, text: str) -> str:
    """Show a text that no document has, and say what it is."""
    return f'<p class="topic-marked"><b title="{meaning}">{kind}</b> <bdi>{escape(text)}</bdi></p>' * bool(
        text
    )


def _terms(terms: pd.DataFrame, unit: str) -> str:
    spans = []
    for term in terms.itertuples():
        evidence = f"in {term.documents:,} of {term.among:,} {language_name(term.language)} {unit}"
        title = (
            f"Suggested by the model for “{term.suggested_from}”, {evidence}"
            if term.suggested_from
            else f"Used {evidence}"
        )
        kind = "topic-term" + " suggested" * bool(term.suggested_from)
        spans.append(f'<span class="{kind}" title="{escape(title)}">{escape(term.term)}</span>')
    return ", ".join(spans)


def _shares(shares: pd.Series) -> str:
    figures = bars = ""
    for prefix, count, meaning in (
        ("", "documents", "mainly about it"),
        ("mention_", "mentions", "mention it"),
    ):
        if count in shares:
            share, low, high = (shares[prefix + name] for name in ("share", "low", "high"))
            title = counted(int(shares[count]), "document")
            title += f"; {CONFIDENCE:.0%} interval {low:.1%} to {high:.1%}"
            figures += f'<span title="{title}"><b>{escape(percent(share))}</b> {meaning}</span>'
            width = min(share / _FULL_BAR, 1)
            bars = f'<i class="{"pale" * bool(prefix)}" style="width: {width:.1%}"></i>{bars}'
    return f'<div class="topic-shares">{figures}</div><div class="topic-bar">{bars}</div>'


def tree_figure(centres: np.ndarray, names: Mapping[int, str], sizes: Mapping[int, int]) -> go.Figure:
    """Draw average linkage over the cosines between `centres`, which are in the order of `names`."""
    numbers, figure = list(names), base_figure(max(260, 34 * len(names) + 90), showlegend=False)
    distances = np.maximum(1 - centres @ centres.T, 0)[np.triu_indices(len(numbers), k=1)]
    links = hierarchy.linkage(distances, "average", optimal_ordering=True) if len(distances) else []
    leaves = [numbers[leaf] for leaf in hierarchy.leaves_list(links)] if len(links) else numbers
    # A node is its distance, its height counted in leaves, and the numbers under it.
    nodes = [(0.0, float(leaves.index(number)), [number]) for number in numbers]
    across, down = [], []
    for first, second, distance, _ in links:
        left, right = nodes[int(first)], nodes[int(second)]
        nodes.append((distance, (left[1] + right[1]) / 2, sorted(left[2] + right[2])))
        across += [left[0], distance, distance, right[0], None]
        down += [left[1], left[1], right[1], right[1], None]
    forks = nodes[len(numbers) :]
    figure.add_scatter(x=across, y=down, mode="lines", line={"color": GREY, "width": 1.5}, hoverinfo="skip")
    figure.add_scatter(
        x=[distance for distance, _, _ in forks],
        y=[height for _, height, _ in forks],
        mode="markers",
        marker={"color": GREY, "size": 7},
        text=[
            f"{', '.join(map(str, under[:12]))}{', …' * (len(under) > 12)}"
            f"<br>{sum(sizes[number] for number in under):,} documents"
            for _, _, under in forks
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
        text=[f"{plain(names[number])}<br>{counted(sizes[number], 'document')}" for number in leaves],
        hovertemplate="%{text}<extra></extra>",
    )
    labels = [f"{plain(names[number][:_LABEL_LENGTH])}  <b>{number}</b>" for number in leaves]
    figure.update_yaxes(row_axis(labels), showgrid=False)
    return figure.update_xaxes(title="Distance", showgrid=False, zeroline=False)
