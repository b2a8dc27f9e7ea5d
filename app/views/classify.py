"""Training a classifier, and using it on typed text, files and the project's documents."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.classify.examples import membership
from mbay_core.classify.labelling import Labelling, Recipe
from mbay_core.classify.methods import DEFAULT_METHOD
from mbay_core.classify.names import name_vectors, parse_names
from mbay_core.classify.saving import zipped_classifier
from mbay_core.classify.splits import held_out
from mbay_core.corpus.corpus import Corpus, Log
from mbay_core.corpus.limits import MEGABYTE, UPLOAD_BYTES
from mbay_core.corpus.options import ReadOptions
from mbay_core.corpus.read import read_all
from mbay_core.corpus.sources import Upload
from mbay_core.corpus.write import csv_bytes, xlsx_bytes
from mbay_core.posteriors import Posteriors
from mbay_core.text.languages import language_name

from ..navigation import page_link
from ..notices import errors_shown, progress_bar
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.labels import current_labelling, current_labels, save_labelling, stored_labelling
from ..state.topics import current_topics
from ..state.workspace import Workspace, require_workspace
from ..widgets.labels import (
    METHOD_HELP,
    adaptation_input,
    fresh_key,
    label_columns,
    methods_for,
    rehearse,
    separator_input,
    show_document,
    show_notes,
)
from ..widgets.paging import choose_page

_TEXT, _FILES, _PROJECT = "Pasted text", "Files", "This project"

_ORIGINS = {"column": "A label column", "names": "Label names", "topics": "Topics"}
_Start = Callable[[], Labelling]

_PAGE_ROWS = 100
_NOT_PLACED = "not placed"
_COLUMNS: dict[str, Any] = {
    "id": "Id",
    "language": "Language",
    "label": "Label",
    "probability": st.column_config.ProgressColumn("Probability", format="%.2f", max_value=1),
    "status": "Status",
    "text": st.column_config.TextColumn("Text", width="large"),
}


@dataclass
class _PlacedFiles:
    """The tab keeps them, as the shared cache would hold on to large uploads for long."""

    identity: list[str] = field(default_factory=list)
    placed: tuple[Corpus, Posteriors] | None = None
    classified: tuple[Labelling, Labelling, pd.DataFrame] | None = None  # the project's, adapted, its results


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
                labelling.classifier.pipeline_, workspace.project.model_fingerprint, workspace.inference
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
    kept, identity = this_tab().page(_PlacedFiles), [upload.file_id for upload in uploads]
    if kept.identity != identity:
        kept.identity, kept.placed, kept.classified = identity, None, None
    if not uploads:
        return
    with errors_shown():
        with st.container():
            if kept.placed is None:
                kept.placed = _place(
                    workspace, [Upload(upload.name, upload.getvalue()) for upload in uploads]
                )
        corpus, posteriors = kept.placed
        show_notes(corpus.warnings)
        if kept.classified is None or kept.classified[0] is not labelling:
            with st.spinner("Classifying"):
                classifier = labelling.classifier.adapted_to(posteriors)
                results = classifier.classify(posteriors, labelling.recipe.threshold)
            kept.classified = labelling, replace(labelling, classifier=classifier), results
        _, adapted, results = kept.classified
        if len(corpus) == 1:
            show_document(workspace, adapted, corpus.table["text"][0], posteriors)
        else:
            show_table(workspace, adapted, corpus.table, posteriors, results)


def _place(workspace: Workspace, files: list[Upload]) -> tuple[Corpus, Posteriors]:
    with progress_bar() as progress:
        corpus = read_all(files, ReadOptions(), Log(), progress)
        return corpus, workspace.model.infer(corpus, inference=workspace.inference, progress=progress)


def show_training(workspace: Workspace, labelling: Labelling | None) -> None:
    columns = label_columns(workspace)
    usual = labelling.recipe.origin if labelling else "column" if "label" in columns else "names"
    # The key folds it away again after each save.
    box = st.expander(
        _describe(labelling) if labelling else "Train a classifier",
        expanded=labelling is None,
        key=fresh_key("training"),
    )
    with box, errors_shown():
        origin = st.segmented_control(
            "Train from", list(_ORIGINS), default=usual, required=True, format_func=_ORIGINS.__getitem__
        )
        ask = {"column": _from_column, "names": _from_names, "topics": _from_topics}[origin]
        start = ask(workspace, labelling)
        if start and st.button("Train", type="primary"):
            with progress_bar() as progress:
                progress("Training", 0, 0)
                trained = start().up_to_date(workspace.posteriors, progress)
            if labelling:
                trained = trained.with_threshold(labelling.recipe.threshold)
            save_labelling(workspace, trained, "The classifier is trained and saved.")
    if labelling:
        show_notes(labelling.classifier.notes_)


def _describe(labelling: Labelling) -> str:
    recipe, classifier = labelling.recipe, labelling.classifier
    origin = {
        "column": f"{len(labelling.examples):,} examples in “{literal(shorten(recipe.detail, 30))}”",
        "names": "their names",
        "topics": "the topics",
    }[recipe.origin]
    parts = [f"**{len(classifier.classes_)} labels**, learned from {origin}"]
    if reviewed := len(labelling.corrected):
        parts.append(f"{reviewed:,} reviewed")
    if recipe.origin == "column" and classifier.accuracy_ is not None:
        parts.append(f"{classifier.accuracy_:.0%} right on held-out examples")
    return " · ".join([*parts, "Train again"])


def _from_column(workspace: Workspace, earlier: Labelling | None) -> _Start | None:
    if not (columns := label_columns(workspace)):
        st.info("These documents have no column of labels. Train from label names or from topics.")
        return None
    with st.container(horizontal=True):
        column = st.selectbox("Column of labels", columns)
        examples = workspace.documents[column].astype("str").fillna("")[workspace.mask]
        examples = examples[examples != ""]
        language = pd.Series(workspace.posteriors.language[examples.index], examples.index)
        options = sorted(set(language.unique()) - {""})
        chosen = st.multiselect(
            "Examples in", options, format_func=language_name, placeholder="Every language"
        )
    if chosen:
        examples = examples[language.isin(chosen)]
    with st.container(horizontal=True):
        methods = methods_for(workspace)
        method = st.selectbox("Classifier", methods, methods.index(DEFAULT_METHOD), help=METHOD_HELP)
        centre, self_train = adaptation_input()
        separator = separator_input()
    held = held_out(workspace.documents["split"][examples.index])
    if held.any() and st.checkbox("Only rows whose split is train", True):
        examples = examples[~held]
    st.caption(f"{len(examples):,} examples{' pass the filters' if workspace.filters else ''}.")
    recipe = Recipe("column", column, method, centre, self_train, separator)
    return lambda: Labelling.start(recipe, workspace.posteriors, examples, earlier=earlier)


def _from_names(workspace: Workspace, earlier: Labelling | None) -> _Start:
    typed = st.text_area(
        "Labels, one a line",
        earlier.recipe.detail if earlier and earlier.recipe.origin == "names" else "",
        placeholder="sport\npolitics\nbusiness: economy, company, market",
        help="In any of the model's languages. Keywords after a colon sharpen a vague name.",
    )
    language = st.selectbox(
        "Their language",
        sorted(workspace.model_languages, key=language_name),
        None,
        format_func=language_name,
        placeholder="Work it out",
        width=220,
    )

    def start() -> Labelling:
        names = name_vectors(workspace.model, parse_names(typed), language)
        return Labelling.start(Recipe("names", typed), workspace.posteriors, names=names, earlier=earlier)

    return start


def _from_topics(workspace: Workspace, earlier: Labelling | None) -> _Start | None:
    if (topics := current_topics(workspace)) is None:
        st.info("There are no topics yet.")
        page_link("topics")
        return None
    names = topics.names(workspace.reader_language)
    if len({name.casefold() for name in names.values()}) < len(names):
        names = {number: f"{number} {name}" for number, name in names.items()}
    chosen = st.multiselect("Topics", list(names), format_func=names.__getitem__, placeholder="All")
    st.caption("Each topic becomes a label, under its present name, with its documents as the examples.")

    def start() -> Labelling:
        rows = np.flatnonzero(np.isin(topics.assignment, chosen or list(names)) & workspace.mask)
        examples = pd.Series(topics.assignment[rows], rows).map(names).astype("str")
        return Labelling.start(Recipe("topics"), workspace.posteriors, examples, earlier=earlier)

    return start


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

        def download() -> pd.DataFrame:
            rows = documents.loc[results.index]
            table = results.drop(columns="given", errors="ignore").round(4)
            return pd.concat([rows[["id"]], table, rows[["source", "text"]]], axis=1)

        st.download_button("Download CSV", lambda: csv_bytes(download(), bom=True), "labels.csv", "text/csv")
        st.download_button("Download Excel", lambda: xlsx_bytes(download()), "labels.xlsx")
    if results.empty:
        st.info("No document passes the filters.")
        return
    counts = results["status"].replace("", _NOT_PLACED).value_counts()
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    st.caption(f"{len(results):,} documents: {tally}. Tick a row to see why.")
    table = st.empty()
    page = choose_page(len(results), _PAGE_ROWS, "labels")
    shown = results.iloc[page]
    rows = documents.loc[shown.index]
    shown = shown.assign(
        id=rows["id"],
        language=shown["language"].map(language_name),
        text=[shorten(text, 1000) for text in rows["text"]],
    )
    columns = _COLUMNS | ({"note": "Note"} if shown["note"].ne("").any() else {})
    picked = table.dataframe(
        shown[list(columns)],
        column_config=columns,
        hide_index=True,
        placeholder="",
        height=min(320, 38 + 35 * len(shown)),
        on_select="rerun",
        selection_mode="single-row",
        key=f"labels-{hash(tuple(shown.index))}",
    )
    for row in shown.index[picked.selection.rows]:
        show_document(workspace, labelling, documents["text"][row], posteriors[row])


def _filtered(labelling: Labelling, results: pd.DataFrame) -> pd.DataFrame:
    classifier = labelling.classifier
    labels = st.multiselect("Label", list(classifier.classes_), placeholder="All")
    status = results["status"].replace("", _NOT_PLACED)
    statuses = st.multiselect("Status", sorted(status.unique()), placeholder="All")
    languages = st.multiselect(
        "Language",
        sorted(set(results["language"].unique()) - {""}),
        format_func=language_name,
        placeholder="All",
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
