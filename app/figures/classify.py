"""A document's probabilities, and the words behind them, as HTML: charts would take most of the wait."""

import html
from collections.abc import Iterable, Sequence
from os.path import commonprefix

import pandas as pd

from ..colours import GREY, translucent
from ..safe_text import shorten
from .documents import Mark, marked
from .theme import ACCENT, WARNING

LONGEST_SHOWN = 20_000
_SHORTEST_BAR = 0.03  # of the longest; a word with less decides nothing
_FAINTEST = 0.12  # of the weightiest word's contribution
_MOST_MARKS = 50
_BAR = translucent(ACCENT, 0.55)


def distinct_names(names: Sequence[str], limit: int) -> list[str]:
    """Shorten names. Of those that would then look the same, the part where they differ is kept."""
    short = [shorten(name, limit) for name in names]

    def distinct(name: str, own: str) -> str:
        rivals = [
            other for other, theirs in zip(names, short, strict=True) if theirs == own and other != name
        ]
        shared = max((len(commonprefix([name, other])) for other in rivals), default=0)  # noqa: RUF071
        head = limit // 3
        return f"{name[:head]}…{shorten(name[max(shared - head, head) :], limit - head)}" if rivals else own

    return [distinct(name, own) for name, own in zip(names, short, strict=True)]


def probability_bars(probabilities: pd.Series, chosen: list[str], most: int = 6) -> str:
    top = probabilities.nlargest(most)
    return _bars(
        (_name(shown, 30), _bar(0, 0.8 * chance, ACCENT if name in chosen else GREY) + f"{chance:.0%}")
        for shown, (name, chance) in zip(distinct_names(list(top.index), 28), top.items(), strict=True)
    )


def share_bars(table: pd.DataFrame) -> str:
    """Draw each label's share as a bar, with its interval as a line across the bar's end."""
    scale = max(table[["share", "high"]].max(axis=None), 1e-9)

    def row(share: float, low: float, high: float) -> str:
        bar = (
            f'<i style="position:absolute;inset:0 auto 0 0;width:{share / scale:.1%};background:{_BAR}"></i>'
        )
        text = f"<b>{share:.1%}</b>"
        if not pd.isna(low):
            position = (
                f"left:{low / scale:.1%};width:{(high - low) / scale:.1%};top:calc(50% - 1px);height:2px"
            )
            bar += f'<i style="position:absolute;{position};background:currentColor"></i>'
            text += f" ({low:.1%} to {high:.1%})"
        return f'<span style="position:relative;flex:1">{bar}</span><span style="width:12rem">{text}</span>'

    names = distinct_names(table["label"].tolist(), 40)
    figures = table[["share", "low", "high"]].itertuples(index=False)
    return _bars((_name(name, 42), row(*own)) for name, own in zip(names, figures, strict=True))


def word_bars(words: pd.DataFrame) -> str:
    """Draw a bar for each word. Those to the right speak for the label, those to the left against."""
    words = words[words["contribution"].abs() >= _SHORTEST_BAR * words["contribution"].abs().max()]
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


def highlighted_text(text: str, spans: pd.DataFrame) -> str:
    """Return HTML of the text as it was written, with its weighty words marked."""
    spans = spans.assign(strength=spans["contribution"].abs() / max(spans["contribution"].abs().max(), 1e-12))
    weighty = spans[(spans["strength"] >= _FAINTEST) & (spans["end"] <= LONGEST_SHOWN)]
    marks = []
    for _, start, end, contribution, strength in weighty.nlargest(_MOST_MARKS, "strength").itertuples():
        # The underline shows "against" without colour.
        colour, line = (ACCENT, "none") if contribution > 0 else (WARNING, "dotted")
        marks.append(Mark(start, end, colour, f"{contribution:+.2f}", False, 0.12 + 0.45 * strength, line))
    shown = marked(text, marks, 0, LONGEST_SHOWN) + "…" * (len(text) > LONGEST_SHOWN)
    return f'<div class="mbay-text" dir="auto" style="max-height:26rem;overflow:auto">{shown}</div>'


def _name(text: str, limit: int) -> str:
    """Isolate the text, or a right-to-left word would reorder its gloss."""
    return f"<bdi>{html.escape(shorten(text, limit))}</bdi>"


def _bar(start: float, length: float, colour: str, title: str = "") -> str:
    return f'<i style="margin-left:{start:.1%};width:{length:.1%};background:{colour}" title="{title}"></i>'


def _bars(rows: Iterable[tuple[str, str]]) -> str:
    cells = "".join(f"<span>{name}</span><div>{bar}</div>" for name, bar in rows)
    return f'<div class="mbay-bars">{cells}</div>'
