"""Training a classifier, and using it on typed text, files and the project's documents."""

from dataclasses import replace

import streamlit as st

from mbay_core._posteriors import Posteriors
from mbay_core.classify._labelling import Labelling
from mbay_core.classify._saving import zipped_classifier
from mbay_core.corpus._corpus import Corpus
from mbay_core.corpus._limits import MEGABYTE, UPLOAD_BYTES
from mbay_core.corpus._log import Log
from mbay_core.corpus._options import ReadOptions
from mbay_core.corpus._read import read_all
from mbay_core.corpus._sources import Upload
from mbay_core.text._languages import language_name

from ..label_state import current_labelling, current_labels, save_labelling, stored_labelling
from ..label_widgets import fresh_key, label_columns, show_notes
from ..notices import errors_shown
from ..progress import progress_bar
from ..state import Workspace, require_workspace
from .classify_document import rehearse, show_document
from .classify_table import show_table
from .classify_training import show_training

_TEXT, _FILES, _PROJECT = "Pasted text", "Files", "This project"


def render() -> None:
    st.title("Classify", anchor=False)
    workspace = require_workspace("This page labels documents in every language from labels in one.")
    labelling = stored_labelling(workspace)
    show_training(workspace, labelling)
    if labelling is None:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        way = st.segmented_control("Classify", [_TEXT, _FILES, _PROJECT], default=_TEXT, required=True)
        _threshold(workspace, labelling)
        st.download_button(
            "Save classifier",
            lambda: zipped_classifier(
                labelling.classifier, workspace.project.model_fingerprint, workspace.inference
            ),
            "classifier.zip",
            help="Unzip it, and use it with `mbay classify DOCS --load classifier`.",
        )
    if way == _TEXT:
        _pasted(workspace, labelling)
    elif way == _FILES:
        _files(workspace, labelling)
    else:
        results = current_labels(workspace)[workspace.mask]
        current = current_labelling(workspace) or labelling
        show_table(workspace, current, workspace.documents, workspace.posteriors, results)


def prepare(workspace: Workspace) -> None:
    label_columns(workspace)
    current_labels(workspace)
    if labelling := stored_labelling(workspace):
        workspace.cached("rehearsed", workspace.reader_language, lambda: rehearse(workspace, labelling))


def _threshold(workspace: Workspace, labelling: Labelling) -> None:
    saved = round(100 * labelling.recipe.threshold)
    chosen = st.slider(
        "Unsure below", 0, 100, saved, 5, "%d%%", key=fresh_key(f"threshold-{saved}"), width=220
    )
    if chosen != saved:
        save_labelling(workspace, labelling.with_threshold(chosen / 100))


@st.fragment
def _pasted(workspace: Workspace, labelling: Labelling) -> None:
    with st.form("classify-text", border=False):
        text = st.text_area("Text", placeholder="Paste text in any language", label_visibility="collapsed")
        with st.container(horizontal=True):
            st.form_submit_button("Classify text", type="primary")
            language = st.selectbox(
                "Language",
                sorted(workspace.model_languages, key=language_name),
                None,
                format_func=language_name,
                placeholder="Detect the language",
                label_visibility="collapsed",
                width=220,
            )
    if text.strip():
        with errors_shown():
            show_document(workspace, labelling, text, workspace.infer([text], language))


def _files(workspace: Workspace, labelling: Labelling) -> None:
    uploads = st.file_uploader(
        "Documents",
        accept_multiple_files=True,
        max_upload_size=UPLOAD_BYTES // MEGABYTE,
        label_visibility="collapsed",
    )
    # The session keeps them, as the shared cache would hold on to large uploads for long.
    kept = st.session_state.setdefault("classify-files", {})
    identity = [upload.file_id for upload in uploads]
    if kept.get("identity") != identity:
        kept.clear()
    if not uploads:
        return
    with errors_shown():
        with st.container():
            if not kept:
                files = [Upload(upload.name, upload.getvalue()) for upload in uploads]
                kept.update(placed=_place(workspace, files), identity=identity)
        corpus, posteriors = kept["placed"]
        show_notes(corpus.warnings)
        if kept.get("labelling") is not labelling:
            with st.spinner("Classifying"):
                classifier = labelling.classifier.adapted_to(posteriors)
                results = classifier.classify(posteriors, labelling.recipe.threshold)
            kept.update(
                labelling=labelling, adapted=replace(labelling, classifier=classifier), results=results
            )
        if len(corpus) == 1:
            show_document(workspace, kept["adapted"], corpus.table["text"][0], posteriors)
        else:
            show_table(workspace, kept["adapted"], corpus.table, posteriors, kept["results"])


def _place(workspace: Workspace, files: list[Upload]) -> tuple[Corpus, Posteriors]:
    with progress_bar() as progress:
        corpus = read_all(files, ReadOptions(), Log(), progress)
        return corpus, workspace.model.infer(corpus, inference=workspace.inference, progress=progress)
