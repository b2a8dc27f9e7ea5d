"""Results to hand on: a report, tables, embeddings and the whole project."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pandas as pd
import streamlit as st

from mbay_core.corpus.write import EXCEL_CELL, EXCEL_ROWS, csv_bytes, xlsx_bytes
from mbay_core.explore.report import report_bytes
from mbay_core.explore.tables import documents_table, embeddings_bytes, topics_table

from ..navigation import page_link
from ..notices import errors_shown
from ..state.labels import best_labels, label_columns
from ..state.maps import Maps
from ..state.topics import current_topics
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.project_file import file_stem, project_download

if TYPE_CHECKING:
    from mbay_core.topics.topics import Topics


_TYPES = {
    "html": "text/html",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}


def render() -> None:
    st.title("Export", anchor=False)
    workspace = require_workspace("This page hands your results on as a report, tables or embeddings.")
    topics, size = current_topics(workspace), int(workspace.mask.sum())
    if not size:
        empty_state("No document passes the filters", "Loosen or clear the filters in the sidebar.")
    if workspace.filters:
        st.info(
            f"The report, tables and embeddings cover the {size:,} of {len(workspace.project):,} documents "
            "that pass the filters.",
            icon=":material/filter_list:",
        )
    cards = [*st.columns(2, border=True), *st.columns(2, border=True)]
    with cards[0]:
        _heading("Report", "One page with the topics, their words, a map and trends. It opens offline.")
        _report(workspace, topics)
    with cards[1]:
        _heading("Tables", "Your documents with their original text and columns, plus topics and labels.")
        _tables(workspace, topics, size)
    with cards[2]:
        content = (
            "posterior mean and variance" if workspace.is_mbay else "vector (as a mean with no variance)"
        )
        _heading("Embeddings", f"Each document's {content}, for your own analysis.")
        corpus, posteriors, mask = workspace.corpus, workspace.posteriors, workspace.mask
        origin = {"model": workspace.project.model_fingerprint, "inference": workspace.inference}
        _offer(
            workspace,
            "Embeddings (Parquet)",
            "embeddings.parquet",
            lambda: embeddings_bytes(corpus, posteriors, mask, origin),
        )
    with cards[3]:
        _heading("Project", "Everything in one file, for a colleague who has mbay or as a backup.")
        project_download(workspace.project, "Project file")


def _report(workspace: Workspace, topics: Topics | None) -> None:
    if topics is None:
        page_link("topics", "Find topics first")
        return
    corpus, posteriors, filters = workspace.corpus, workspace.posteriors, workspace.filters
    if not (topics.assignment[workspace.mask] >= 0).any():
        st.caption("None of these documents could be placed.")
        return
    title = st.text_input("Title", workspace.project.name)
    quotes = st.checkbox("Quote typical documents", True, help="Turn this off if the texts are confidential.")
    language, labels, umap = workspace.reader_language, best_labels(workspace), None
    with errors_shown():
        umap = Maps.of(workspace).umap()

    def report() -> bytes:
        return report_bytes(
            corpus,
            topics,
            posteriors,
            title,
            language,
            filters=filters,
            document_map=umap,
            labels=labels,
            quotes=quotes,
        )

    _offer(workspace, "Report (HTML)", "report.html", report, primary=True)


def _tables(workspace: Workspace, topics: Topics | None, size: int) -> None:
    corpus, posteriors, mask = workspace.corpus, workspace.posteriors, workspace.mask
    language, labels = workspace.reader_language, label_columns(workspace)
    with_words = workspace.word_languages

    def documents() -> pd.DataFrame:
        return documents_table(corpus, posteriors, topics, labels, language)[mask]

    def workbook() -> bytes:
        sheets = {"Documents": documents()}
        if topics:
            codes = dict.fromkeys([language, *sheets["Documents"]["language"].unique()])
            known = [code for code in codes if code in with_words]
            sheets |= {"Topics": topics_table(topics, language, mask), "Words": topics.words(known)}
        return xlsx_bytes(sheets)

    with st.container(horizontal=True):
        if size < EXCEL_ROWS:
            _offer(workspace, "Workbook (xlsx)", "documents.xlsx", workbook)
        _offer(workspace, "Documents (CSV)", "documents.csv", lambda: csv_bytes(documents(), bom=True))
        if topics:
            _offer(
                workspace,
                "Topics (CSV)",
                "topics.csv",
                lambda: csv_bytes(topics_table(topics, language, mask), bom=True),
            )
            _offer(workspace, "Topic words (CSV)", "words.csv", lambda: csv_bytes(topics.words(), bom=True))
    if long := int((corpus.table["text"].str.len() > EXCEL_CELL)[mask].sum()):
        st.caption(
            f"Texts too long for a cell of Excel: {long:,}. The workbook cuts them; the CSV has them whole."
        )


def _heading(title: str, purpose: str) -> None:
    st.subheader(title, anchor=False)
    st.caption(purpose)


def _offer(
    workspace: Workspace, label: str, name: str, make: Callable[[], bytes], primary: bool = False
) -> None:
    """`make` runs on the click, in a thread that cannot use the session's state."""
    st.download_button(
        label,
        make,
        file_name=f"{file_stem(workspace.project)}-{name}",
        mime=_TYPES[name.rpartition(".")[2]],
        on_click="ignore",
        icon=":material/download:",
        type="primary" if primary else "secondary",
    )
