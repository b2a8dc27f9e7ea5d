"""What pages show the user: a text as it was written, lasting messages, and a bar for short waits."""

import html
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from mbay_core.errors import MBayError, Progress, silent, without_flags

from .safe_text import literal, shorten
from .session import this_tab


def show_text(text: str, *, limit: int | None = None, muted: bool = False) -> None:
    """Show a document or a name in its own writing direction. Without a `limit`, line breaks are kept."""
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
    st.error(literal(without_flags(str(error))), icon=":material/error:")


def show_warning(markdown: str) -> None:
    st.warning(markdown, icon=":material/warning:")


def show_notes(notes: Sequence[str], first: int = 2) -> None:
    """Show warnings in plain text. Those after the `first` few are folded away."""
    lines = [literal(without_flags(note)) for note in notes]
    if lines:
        listed = "\n".join(f"- {line}" for line in lines[:first])
        show_warning(listed if lines[1:] else lines[0])
    if more := notes[first:]:
        st.expander(f"{len(more):,} more to check").text("\n".join(map(without_flags, more)))


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an `MBayError` where it arises, and carry on after the block."""
    try:
        yield
    except MBayError as error:
        show_error(error)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback for work done in this run, which any click on the page interrupts."""
    if not in_a_page():
        yield silent
        return
    slot = st.empty()
    try:
        yield lambda stage, done, total: draw_bar(slot, stage, done, total)
    except MBayError:
        slot.empty()
        raise
    slot.empty()


def draw_bar(slot: Any, stage: str, done: int, total: int) -> None:
    share = min(done / total, 1.0) if total else 0.0
    slot.progress(share, literal(f"{stage}: {share:.0%}" if total else f"{stage}…"))


def in_a_page() -> bool:
    """Say whether anything can be shown. It cannot in the thread that prepares pages."""
    return get_script_run_ctx(suppress_warning=True) is not None
