"""The things that pages need of the browser and Streamlit lacks. No text of the user's runs as script."""

import base64
import json
import uuid
from zlib import crc32

import streamlit as st

# Wherever the second click lands: by then it may be on the next question, or on a dialog's backdrop.
_SINGLE_CLICKS = """
if (!window.mbaySingleClicks) {
    window.mbaySingleClicks = true;
    const buttons = ["stButton", "stFormSubmitButton", "stDownloadButton"].map(id => `[data-testid=${id}]`);
    let onButton = false;
    for (const kind of ["mousedown", "mouseup", "click"]) {
        window.addEventListener(kind, event => {
            if (!(event.detail > 1)) {
                onButton = Boolean(event.target.closest(buttons.join()));
            } else if (onButton) {
                event.stopPropagation();
                event.preventDefault();
            }
        }, true);
    }
}
"""
_DOWNLOAD = """
if (window.mbayDownload !== file.id) {
    window.mbayDownload = file.id;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([Uint8Array.from(atob(file.content), c => c.charCodeAt(0))]));
    link.download = file.name;
    link.click();
}
"""
# A date field hands in what was typed only when it loses the focus. Escape would close Filters before that.
_DATE_KEYS = """
if (!window.mbayDateKeys) {
    window.mbayDateKeys = true;
    window.addEventListener("keydown", event => {
        const field = event.target.closest("[data-testid=stDateInput]");
        if (field && (event.key === "Escape" || (event.key === "Enter" && !event.target.matches("button")))) {
            field.tabIndex = -1;
            field.style.outline = "none";
            field.focus();
        }
    }, true);
}
"""
_TO_TOP = """
window.mbayShown ??= {};
if (window.mbayShown[kind] !== shown) {
    window.mbayShown[kind] = shown;
    document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
}
"""


def ignore_double_clicks() -> None:
    """Make a double click on any button count as one."""
    with st.container(key="unseen-script"):
        _run(_SINGLE_CLICKS)


def start_download(name: str, content: bytes) -> None:
    """Download a small file. That starts once, however often the browser draws the page."""
    file = {"id": uuid.uuid4().hex, "name": name, "content": base64.b64encode(content).decode()}
    # With its brackets escaped, no name can end the script.
    _run(f"const file = {json.dumps(file)};".replace("<", r"\u003c") + _DOWNLOAD)


def enter_typed_dates() -> None:
    """Make Enter and Escape apply a typed date, as a click elsewhere does."""
    with st.container(key="unseen-date-keys"):
        _run(_DATE_KEYS)


def start_at_top(kind: str, shown: object) -> None:
    """Scroll up when the page, topic or document that is `shown` changes. Streamlit keeps the position."""
    with st.container(key=f"unseen-top-{kind}"):
        _run(f"const kind = {json.dumps(kind)}, shown = {crc32(repr(shown).encode())};" + _TO_TOP)


def _run(script: str) -> None:
    st.html(f"<script>{{{script}}}</script>", unsafe_allow_javascript=True)
