"""Messages that outlive a rerun."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from mbay_core._errors import MBayError

from .safe_text import literal


def confirm(message: str) -> None:
    """Say on the next run that something worked. `message` is plain text."""
    st.session_state.setdefault("confirmations", []).append(message)


def complain(message: str) -> None:
    """Say at the top of the next run what went wrong. `message` is plain text."""
    st.session_state.setdefault("complaints", []).append(message)


def show_notices() -> None:
    # Always one container, so that a notice does not shift the elements below and reset them.
    with st.container(key="notices"):
        for message in st.session_state.pop("complaints", []):
            show_error(message)
        for message in st.session_state.pop("confirmations", []):
            st.toast(literal(message), icon=":material/check:")


def show_error(error: MBayError | str) -> None:
    st.error(literal(error), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an `MBayError` in place, and carry on after the block."""
    try:
        yield
    except MBayError as error:
        show_error(error)
