"""Telling the user: their text shown literally, messages that outlive a rerun, and a bar for short waits.

Labels, alerts, captions, headings, tooltips and `st.table` parse Markdown, where an image link would load a
remote address. `st.text`, `st.dataframe` and the options of select boxes do not.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from mbay_core.errors import MBayError, Progress, silent

from .session import this_tab

if TYPE_CHECKING:
    pass


_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Emoji codes, icons, arrows and bare links are replaced after escapes are resolved, so each is broken up by
# an invisible word joiner.
_REPLACED = re.compile(r"(:(?=\S)|@|www(?=\.)|[-<](?=[->])|[<>~](?==))", re.IGNORECASE)


def literal(text: object) -> str:
    """One line of Markdown that shows as `text`."""
    line = _REPLACED.sub("\\1\u2060", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", line)


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: 4 * limit].split())
    return line if len(line) <= limit and len(text) <= 4 * limit else line[: limit - 1].rstrip() + "…"


def show_text(text: str, *, limit: int | None = None, muted: bool = False) -> None:
    """A document or a name, in its own writing direction. Without a `limit`, line breaks are kept."""
    shown = text if limit is None else shorten(text, limit)
    st.html(f'<div class="mbay-text{" mbay-muted" if muted else ""}" dir="auto">{html.escape(shown)}</div>')


def confirm(message: str) -> None:
    """Say on the next run that something worked. `message` is plain text."""
    this_tab().confirmations.append(message)


def complain(message: str) -> None:
    """Say at the top of the next run what went wrong. `message` is plain text."""
    this_tab().complaints.append(message)


def show_notices() -> None:
    # Always one container, so that a notice does not shift the elements below and reset them.
    with st.container(key="notices"):
        tab = this_tab()
        while tab.complaints:
            show_error(tab.complaints.pop(0))
        while tab.confirmations:
            st.toast(literal(tab.confirmations.pop(0)), icon=":material/check:")


def show_error(error: MBayError | str) -> None:
    st.error(literal(error), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an `MBayError` in place, and carry on after the block."""
    try:
        yield
    except MBayError as error:
        show_error(error)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """For work done in this run, which a click elsewhere on the page interrupts."""
    if not in_a_page():
        yield silent
        return
    place = st.empty()
    yield lambda stage, done, total: draw_bar(place, stage, done, total)
    place.empty()


def draw_bar(place: Any, stage: str, done: int, total: int) -> None:
    share = min(done / total, 1.0) if total else 0.0
    place.progress(share, literal(f"{stage}: {share:.0%}" if total else f"{stage}…"))


def in_a_page() -> bool:
    """False in the thread that prepares pages, which has nowhere to show anything."""
    return get_script_run_ctx(suppress_warning=True) is not None
