"""Topics as HTML. Every text is escaped here; `topics.css` has the styles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from mbay_core.text._languages import language_name

from .theme import topic_colour

_STABILITY = ((0.8, "Stable"), (0.6, "Fairly stable"), (0.0, "Unstable"))
_STABILITY_HELP = (
    "How much of the topic stays together when the documents are drawn again "
    "and clustered anew (the Jaccard overlap)."
)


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
