"""A document's probabilities, and the words behind them, as HTML: charts would take most of the wait."""

import html
from collections.abc import Iterable

import pandas as pd

from mbay_core.assets import GREY, translucent

from ..safe_text import shorten
from .theme import ACCENT, WARNING

LONGEST_SHOWN = 20_000
_FAINTEST = 0.12  # of the weightiest word's contribution
_MOST_MARKS = 50


def probability_bars(probabilities: pd.Series, chosen: list[str], most: int = 6) -> str:
    return _bars(
        (_name(name, 28), _bar(0, 0.8 * chance, ACCENT if name in chosen else GREY) + f"{chance:.0%}")
        for name, chance in probabilities.nlargest(most).items()
    )


def word_bars(words: pd.DataFrame) -> str:
    """Bars to the right speak for the label, bars to the left against."""
    low, high = min([0, *words["contribution"]]), max([1e-12, *words["contribution"]])
    return _bars(
        (
            _name(row.word, 20) + (f" ({_name(row.gloss, 20)})" if row.gloss else ""),
            _bar(
                (min(row.contribution, 0) - low) / (high - low),
                abs(row.contribution) / (high - low),
                ACCENT if row.contribution > 0 else WARNING,
                f"{row.contribution:+.2f} in log odds",
            ),
        )
        for row in words.itertuples()
    )


def highlighted_text(text: str, spans: pd.DataFrame, limit: int = LONGEST_SHOWN) -> str:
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


def _name(text: str, limit: int) -> str:
    """Isolated, or a right-to-left word would reorder its gloss."""
    return f"<bdi>{html.escape(shorten(text, limit))}</bdi>"


def _bar(start: float, length: float, colour: str, title: str = "") -> str:
    return f'<i style="margin-left:{start:.1%};width:{length:.1%};background:{colour}" title="{title}"></i>'


def _bars(rows: Iterable[tuple[str, str]]) -> str:
    cells = "".join(f"<span>{name}</span><div>{bar}</div>" for name, bar in rows)
    return f'<div class="mbay-bars">{cells}</div>'
