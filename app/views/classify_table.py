"""Many documents' labels, to filter and download."""

from typing import Any

import pandas as pd
import streamlit as st

from mbay_core._posteriors import Posteriors
from mbay_core.classify._labelling import Labelling
from mbay_core.classify._labels import membership
from mbay_core.corpus._write import csv_bytes, xlsx_bytes
from mbay_core.text._languages import language_name

from ..safe_text import shorten
from ..state import Workspace
from .classify_document import show_document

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
    table, pages = st.empty(), -(-len(results) // _PAGE_ROWS)
    page = st.pagination(pages, key=f"labels-page-{pages}") if pages > 1 else 1
    shown = results.iloc[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]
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
