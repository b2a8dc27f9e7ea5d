"""Using the classifier on typed text, files and the project's documents."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import streamlit as st

from mbay_core.classify import membership, zipped_classifier
from mbay_core.io import Corpus, xlsx_bytes
from mbay_core.model import Posteriors
from mbay_core.text import language_name

from ..analysis.label_shares import Shares
from ..analysis.labelling import Labelling
from ..analysis.tables import with_own_columns
from ..navigation import page_link
from ..notices import errors_shown, progress_bar
from ..session import this_tab
from ..state.labels import (
    current_labelling,
    current_labels,
    label_shares,
    save_labelling,
    stored_labelling,
    uncovered,
)
from ..state.workspace import Workspace, require_workspace
from ..widgets.choices import kept
from ..widgets.elements import (
    PROBABILITY_COLUMN,
    TEXT_COLUMN,
    choose_language,
    choose_page,
    download,
    download_csv,
    show_columns,
    switch,
    with_texts,
)
from ..widgets.labels import fresh_key, label_columns, rehearse, show_document, show_shares
from ..widgets.reading import read_files
from .classify_training import edit_labels, show_training

_TEXT, _FILES, _PROJECT, _SHARES = _WAYS = "Pasted text", "Files", "This project", "Shares"
_PAGE_ROWS = 100
_SKIPPED = "skipped"
_COLUMNS: dict[str, Any] = {
    "id": "Id",
    "language": "Language",
    "label": "Label",
    "probability": PROBABILITY_COLUMN,
    "status": "Status",
    "text": TEXT_COLUMN,
}


@dataclass
class _EmbeddedFiles:
    """The tab keeps them, as the shared cache would hold on to large uploads for long."""

    embedded: tuple[Corpus, Posteriors] | None = None
    classified: tuple[Labelling, Labelling, pd.DataFrame] | None = None  # the project's, adapted, its results


def render() -> None:
    st.title("Classify", anchor=False)
    workspace = require_workspace("This page labels documents in every language from labels in one.")
    labelling = stored_labelling(workspace)
    show_training(workspace, labelling)
    if labelling is None:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        way = switch("Classify", _WAYS, titled=True, **kept(workspace, "classify"))
        _threshold(workspace, labelling)
        edit_labels(workspace, labelling)
        st.download_button(
            "Save classifier",
            lambda: zipped_classifier(
                labelling.classifier.pipeline_, workspace.project.model_fingerprint, workspace.inference
            ),
            "classifier.zip",
            on_click="ignore",
            help="A folder that the command line and the Python library can load, once unzipped.",
        )
    if way == _TEXT:
        _pasted(workspace, labelling)
    elif way == _FILES:
        _files(workspace, labelling)
    elif way == _SHARES and (shares := label_shares(workspace)):
        _shares(shares)
    else:
        results = current_labels(workspace)[workspace.mask]
        current = current_labelling(workspace) or labelling
        show_table(workspace, current, workspace.documents, workspace.posteriors, results)


def prepare(workspace: Workspace) -> None:
    label_columns(workspace)
    current_labels(workspace)
    uncovered(workspace)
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
            codes = workspace.model_languages
            language = choose_language("Language", codes, label_visibility="collapsed", width=220)
    if text.strip():
        with errors_shown():
            typed = workspace.typed(text)
            show_document(workspace, labelling, typed.own_texts[0], workspace.infer(typed, language))


def _files(workspace: Workspace, labelling: Labelling) -> None:
    files = this_tab().page(_EmbeddedFiles)
    read = read_files("They are classified, and not added to the project.")
    if files.embedded and (read is None or files.embedded[0] is not read.corpus):
        files.embedded = files.classified = None
    if read is None:
        return
    with errors_shown():
        with st.container():
            if files.embedded is None:
                with progress_bar() as progress:
                    found = workspace.model.infer(
                        read.corpus, inference=workspace.inference, progress=progress
                    )
                files.embedded = read.corpus, found
            corpus, posteriors = files.embedded
            if files.classified is None or files.classified[0] is not labelling:
                with st.spinner("Classifying"):
                    classifier = labelling.classifier.adapted_to(posteriors)
                    results = classifier.classify(posteriors, labelling.recipe.threshold)
                files.classified = labelling, replace(labelling, classifier=classifier), results
        _, adapted, results = files.classified
        if len(corpus) == 1:
            show_document(workspace, adapted, corpus.own_texts[0], posteriors)
        else:
            show_table(workspace, adapted, corpus.table, posteriors, results)


def _shares(shares: Shares) -> None:
    show_shares(shares)
    table = shares.table.round(4).assign(
        documents=shares.documents, basis=shares.basis, filters=str(this_tab().filters)
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        download_csv("Download shares", lambda: table, "shares.csv")
        page_link("review")


def show_table(
    workspace: Workspace,
    labelling: Labelling,
    documents: pd.DataFrame,
    posteriors: Posteriors,
    results: pd.DataFrame,
) -> None:
    """The index of `results` gives rows of `documents` and `posteriors`."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        results = _filtered(labelling, results)

        def exported() -> pd.DataFrame:
            rows = documents.loc[results.index]
            table = results.drop(columns="given", errors="ignore").round(4)
            return with_own_columns(pd.concat([rows[["id"]], table, rows[["source"]]], axis=1), Corpus(rows))

        download_csv("Download CSV", exported, "labels.csv")
        download("Download Excel", lambda: xlsx_bytes(exported()), "labels.xlsx")
    if results.empty:
        st.info("No document passes the filters.")
        return
    counts = results["status"].replace("", _SKIPPED).value_counts()
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    st.caption(f"Documents: {tally}. Tick a row to see why.")
    table = st.empty()
    shown = results.iloc[choose_page(len(results), _PAGE_ROWS, "labels")]
    shown = with_texts(shown, documents.loc[shown.index])
    shown["language"] = shown["language"].map(language_name)
    columns = _COLUMNS | ({"note": "Note"} if shown["note"].ne("").any() else {})
    key, height = f"labels-{hash(tuple(shown.index))}", min(320, 38 + 35 * len(shown))
    with table:
        picked = show_columns(
            shown, columns, height=height, on_select="rerun", selection_mode="single-row", key=key
        )
    for row in shown.index[picked.selection.rows]:
        own = shown["label"][row] if shown["status"][row] in ("given", "reviewed") else ""
        if not own and shown["closest"][row] != labelling.classifier.predict(posteriors[row])[0]:
            st.caption(
                "The table keeps its label from before more documents were added. Now it would get this:"
            )
        show_document(workspace, labelling, Corpus(documents.loc[[row]]).own_texts[row], posteriors[row], own)


def _filtered(labelling: Labelling, results: pd.DataFrame) -> pd.DataFrame:
    classifier = labelling.classifier
    labels = st.multiselect("Label", labelling.labels, placeholder="All", key="labels-label")
    status = results["status"].replace("", _SKIPPED)
    statuses = st.multiselect("Status", sorted(status.unique()), placeholder="All", key="labels-status")
    languages = st.multiselect(
        "Language",
        sorted(set(results["language"].unique()) - {""}),
        format_func=language_name,
        placeholder="All",
        key="labels-language",
    )
    if statuses:
        results = results[status.isin(statuses)]
    if languages:
        results = results[results["language"].isin(languages)]
    if labels:
        results = results[
            membership(results["label"].to_numpy(), labels, classifier.label_separator).any(axis=1)
        ]
    return results
