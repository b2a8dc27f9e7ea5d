"""Tone as bars. Every text is escaped here; `topics.css` has the styles."""

from collections.abc import Mapping
from html import escape

from mbay_core.tone import TONES

from ..analysis.findings import percent
from ..analysis.shares import CONFIDENCE
from ..colours import TONE_COLOURS


def tone_bar_html(shares: Mapping[str, float]) -> str:
    """Draw the tones side by side, in proportion."""
    parts = "".join(
        f'<i style="flex: {10_000 * shares[tone]:.1f}; background: {TONE_COLOURS[tone]}"></i>'
        for tone in TONES
        if shares[tone] > 0
    )
    return f'<div class="tone-bar">{parts}</div>'


def ranked_html(heading: str, tone: str, row: Mapping[str, float], widest: float) -> str:
    """Draw a topic's `share`, with a line from `low` to `high`. `heading` is HTML."""
    share, low, high = (row[name] / widest for name in ("share", "low", "high"))
    interval = f"{100 * row['low']:.0f}–{100 * row['high']:.0f}"
    return (
        f'<div class="tone-rank" style="--tone: {TONE_COLOURS[tone]}">{heading}'
        f'<span title="With its {CONFIDENCE:.0%} interval"><b>{escape(percent(row["share"]))}</b> '
        f'<small>{interval}</small></span><div><i style="width: {share:.1%}"></i>'
        f'<u style="left: {low:.1%}; width: {high - low:.1%}"></u></div></div>'
    )
