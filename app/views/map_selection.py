"""The documents picked on the map. A change to a figure resets its selection, so the page keeps the rows."""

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

_SELECTED, _DRAWN, _CLEARED = "map:selected", "map:drawn", "map:cleared"


def chart_key() -> str:
    return f"map:chart:{st.session_state.get(_CLEARED, 0)}"


def as_first_drawn(scene: tuple, selected: NDArray[np.intp] | None) -> NDArray[np.intp] | None:
    """The selection when this scene began. Plotly shows later ones itself; a new figure would zoom out."""
    scene = (*scene, chart_key())
    if st.session_state.get(_DRAWN, ((),))[0] != scene or chart_key() not in st.session_state:
        st.session_state[_DRAWN] = (scene, selected)
    return st.session_state[_DRAWN][1]


def remember_selection(positions: NDArray, sampled: bool) -> None:
    """On a sampled map, a region also takes in the documents that have no dot."""
    selection = st.session_state[chart_key()]["selection"]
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
        st.button("Clear selection", on_click=_clear)
    if topics and len(rows) > 1:
        titles, sizes = topic_titles(workspace), pd.Series(topics.assignment[rows]).value_counts().head(4)
        mix = [f"{shorten(titles.get(topic, 'no topic'), 50)} ({size:,})" for topic, size in sizes.items()]
        st.caption(literal("Mostly: " + "; ".join(mix)))
    list_documents(workspace, rows, "selection")


def _clear() -> None:
    st.session_state.pop(_SELECTED, None)
    st.session_state[_CLEARED] = st.session_state.get(_CLEARED, 0) + 1
