"""The two things that pages need of the browser and Streamlit lacks. No text of the user's runs as script."""

import base64
import json
import uuid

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


def ignore_double_clicks() -> None:
    """Make a double click on any button count as one."""
    with st.container(key="unseen-script"):
        _run(_SINGLE_CLICKS)


def start_download(name: str, content: bytes) -> None:
    """Download a small file. That starts once, however often the browser draws the page."""
    file = {"id": uuid.uuid4().hex, "name": name, "content": base64.b64encode(content).decode()}
    # With its brackets escaped, no name can end the script.
    _run(f"const file = {json.dumps(file)};".replace("<", r"\u003c") + _DOWNLOAD)


def _run(script: str) -> None:
    st.html(f"<script>{{{script}}}</script>", unsafe_allow_javascript=True)
