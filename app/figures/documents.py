"""A document as HTML, with parts of it highlighted. Its text is escaped here."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from ..colours import translucent

LONGEST = 30_000  # characters of a document that a page shows
_PREVIEW = 320
_LEAD_IN = 80  # characters shown before a first highlight that lies deep in the text
_MATCH = "#F5C518"


@dataclass(frozen=True, order=True)
class Mark:
    start: int
    end: int
    colour: str = _MATCH
    title: str = ""  # shown on hovering
    faint: bool = False  # underlined only, beside the marks that the reader came for
    opacity: float = 0.26  # of the background
    line: str = "solid"  # the underline's style in CSS


def document_html(text: str, marks: Sequence[Mark] = (), preview: int = _PREVIEW) -> str:
    """Show a short text whole. Of a long one, show the first highlight, and the rest on a click."""
    if len(text) <= preview:
        return f'<div class="mbay-text" dir="auto">{marked(text, marks, 0, len(text))}</div>'
    first = min((mark for mark in marks if not mark.faint), default=Mark(0, 0))
    start = max(first.start - _LEAD_IN, 0) if first.end > preview else 0
    end = start + preview
    excerpt = "…" * (start > 0) + marked(text, marks, start, end) + "…" * (end < len(text))
    whole = marked(text, marks, 0, LONGEST) + "… (the Export page has the rest)" * (len(text) > LONGEST)
    return (
        f'<div class="mbay-text" dir="auto" style="white-space: normal">{excerpt}</div>'
        '<details><summary class="mbay-muted">Whole text</summary>'
        f'<div class="mbay-text" dir="auto">{whole}</div></details>'
    )


def marked(text: str, marks: Sequence[Mark], start: int, end: int) -> str:
    """Return a part of the text as HTML, with the marks that fall in it."""
    parts, done = [], start
    for mark in sorted(
        marks, key=lambda own: (own.start, own.end, own.faint, own)
    ):  # of two codes, one shows
        left, right = max(mark.start, done), min(mark.end, end)
        if left < right:
            fill = "none" if mark.faint else translucent(mark.colour, mark.opacity)
            style = f"background: {fill}; color: inherit; border-bottom: 2px {mark.line} {mark.colour}"
            opening = f'<mark style="{style}" title="{escape(mark.title)}">'
            parts += [escape(text[done:left]), opening, escape(text[left:right]), "</mark>"]
            done = right
    return "".join([*parts, escape(text[done:end])])
