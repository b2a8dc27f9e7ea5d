"""Choosing files, checking how they were understood, and taking them in."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from mbay_core.corpus._limits import MEGABYTE, UPLOAD_BYTES
from mbay_core.corpus._options import ReadOptions
from mbay_core.corpus._preview import Preview, preview
from mbay_core.corpus._sources import Upload

from ..intake import take_in
from ..progress import progress_bar
from ..serving import server_paths_allowed
from .load_corrections import corrected
from .load_preview import show_documents, show_summary

_FILES, _FOLDER, _PATH = "Upload files", "Upload a folder", "Path on this computer"
_FORMATS = (
    "Tables (CSV, TSV, Excel, ODS, JSON, Parquet) with a document in each row, single documents (text, "
    "Markdown, HTML, PDF, Word), or a zip or folder of these. Languages can be mixed."
)


@dataclass
class _Loading:
    """One choice of files, with the user's corrections and the reading that they gave."""

    identity: object
    options: ReadOptions
    preview: Preview | None = None


def render() -> None:
    st.title("Load documents", anchor=False)
    st.caption(_FORMATS)
    files, identity = _choose_files()
    if not files:
        st.session_state.pop("loading", None)
        st.caption("You will see what was understood, and can correct it, before anything is saved.")
        return
    loading: _Loading | None = st.session_state.get("loading")
    if loading is None or loading.identity != identity:
        loading = st.session_state["loading"] = _Loading(identity, ReadOptions())
    # A container that is always there, so that the bar does not shift what follows and reset it.
    with st.container():
        if loading.preview is None:
            with progress_bar() as progress:
                loading.preview = preview(files, loading.options, progress)
        show_summary(loading.preview)
    options = corrected(loading.options, loading.preview, scope=str(hash(identity)))
    if options != loading.options:
        loading.options, loading.preview = options, None
        st.rerun()
    if (corpus := loading.preview.corpus) is not None:
        take_in(corpus, _suggested_name(files[0]))
        show_documents(corpus)


def _choose_files() -> tuple[list[Path | Upload], object]:
    """The files, and a value that changes when they do."""
    ways = [_FILES, _FOLDER, _PATH] if server_paths_allowed() else [_FILES, _FOLDER]
    way = st.segmented_control("From", ways, default=_FILES, required=True, label_visibility="collapsed")
    if way == _PATH and server_paths_allowed():
        return _typed_path()
    uploads = st.file_uploader(
        "Documents",
        accept_multiple_files="directory" if way == _FOLDER else True,
        max_upload_size=UPLOAD_BYTES // MEGABYTE,
        key=f"load-{way}",
        label_visibility="collapsed",
    )
    files: list[Path | Upload] = [Upload(upload.name, upload.getvalue()) for upload in uploads]
    return files, tuple(upload.file_id for upload in uploads)


def _typed_path() -> tuple[list[Path | Upload], object]:
    with st.form("load-path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input("File, zip or folder", placeholder=str(Path("~", "Documents", "reviews.xlsx")))
        if st.form_submit_button("Read"):
            st.session_state.pop("loading", None)  # the files may have changed
    # "Copy as path" on Windows adds quotes.
    typed = typed.strip().strip("\"'")
    return [Path(typed)] if typed else [], typed


def _suggested_name(first: Path | Upload) -> str:
    return first.name.split("/")[0].split(".")[0] or "Documents"
