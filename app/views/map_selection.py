"""The documents picked on the map. Any change to a figure resets its selection, so the page keeps the rows."""

import numpy as np
import pandas as pd
import streamlit as st
from numpy.typing import NDArray

from mbay_core.corpus._write import csv_bytes
from mbay_core.project._export import documents_table
from mbay_core.topics._map import inside_polygon

from ..document_list import list_documents, topic_titles
from ..label_columns import label_columns
from ..safe_text import literal, shorten
from ..state import Workspace
from ..topic_state import current_topics

CHART = "map:chart"
_SELECTED = "map:selected"


def remember_selection(positions: NDArray, sampled: bool) -> None:
    """On a sampled map, a region also takes in the documents that have no dot."""
    selection = st.session_state[CHART]["selection"]
    # Only documents' dots have custom data.
    rows = [np.ravel([p["customdata"] for p in selection["points"] if "customdata" in p]).astype(np.intp)]
    if sampled:
        regions = [np.column_stack([lasso["x"], lasso["y"]]) for lasso in selection["lasso"]]
        regions += [
            np.column_stack([np.repeat(b["x"], 2), [*b["y"], *b["y"][::-1]]]) for b in selection["box"]
        ]
        rows += [np.flatnonzero(inside_polygon(positions, corners)) for corners in regions]
    st.session_state[_SELECTED] = np.unique(np.concatenate(rows))


def selected_rows(visible: NDArray[np.bool_]) -> NDArray[np.intp] | None:
    rows = st.session_state.get(_SELECTED, np.empty(0, dtype=np.intp))
    return rows[visible[rows]] if visible[rows].any() else None


def show_selection(workspace: Workspace, rows: NDArray[np.intp] | None) -> None:
    if rows is None:
        return
    topics, labels, language = current_topics(workspace), label_columns(workspace), workspace.reader_language
    corpus, posteriors = workspace.corpus, workspace.posteriors
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(f"{len(rows):,} selected document{'s' * (len(rows) > 1)}", anchor=False)
        st.download_button(
            "Download as CSV",
            lambda: csv_bytes(
                documents_table(corpus, posteriors, topics, labels, language).iloc[rows], bom=True
            ),
            file_name="selection.csv",
            mime="text/csv",
            on_click="ignore",
            icon=":material/download:",
        )
        st.button("Clear selection", on_click=lambda: st.session_state.pop(_SELECTED, None))
    if topics and len(rows) > 1:
        titles, sizes = topic_titles(workspace), pd.Series(topics.assignment[rows]).value_counts().head(4)
        mix = [f"{size:,} in {shorten(titles.get(topic, 'no topic'), 50)}" for topic, size in sizes.items()]
        st.caption(literal("; ".join(mix)))
    list_documents(workspace, rows, "selection")
