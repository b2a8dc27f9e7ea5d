"""What came into a project and when, the files that were skipped, and taking documents out again."""

from datetime import datetime

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.errors import counted, listing

from ..notices import confirm, errors_shown, show_text
from ..project.batches import unread_files
from ..project.tasks.removing import remove_documents
from ..safe_text import shorten
from ..state.labels import stored_labelling
from ..state.workspace import Workspace, remembered
from .elements import download_csv

_PREVIEWED = 3


@remembered
def skipped_files(workspace: Workspace) -> list[list[str]]:
    return unread_files(workspace.documents, workspace.project.origins, workspace.project.batch_numbers())


def skipped_table(skipped: list[list[str]]) -> pd.DataFrame:
    return pd.DataFrame(skipped, columns=["file", "cause"])


def show_skipped(skipped: list[list[str]]) -> None:
    if (table := skipped_table(skipped)).empty:
        return
    with st.expander(f"{counted(len(table), 'file')} could not be read", icon=":material/warning:"):
        st.dataframe(table, column_config={"file": "File", "cause": "Why, and what to do"}, hide_index=True)
        download_csv("Download this list", lambda: table, "skipped-files.csv")


def show_batches(workspace: Workspace) -> None:
    numbers, origins = workspace.project.batch_numbers(), workspace.project.origins
    for number, origin in enumerate(origins):
        rows = np.flatnonzero(numbers == number)
        files = listing([shorten(name, 40) for name in workspace.documents["source"].iloc[rows].unique()])
        when = origin.added and f"{datetime.fromisoformat(origin.added).astimezone():%d %b %Y, %H:%M}"
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container():
                show_text(" · ".join(filter(None, [counted(len(rows), "document"), when, files])))
            if len(origins) > 1 and st.button(
                "Remove", key=f"remove-{workspace.key}-{number}", icon=":material/delete:", type="tertiary"
            ):
                confirm_removal(workspace, rows)


@st.dialog("Remove these documents?")
def confirm_removal(workspace: Workspace, rows: np.ndarray) -> None:
    for text in workspace.documents["text"].iloc[rows[:_PREVIEWED]]:
        show_text(text, limit=120, muted=True)
    st.markdown(
        f"**{counted(len(rows), 'document')}** will leave the project and its later exports for good. Topics "
        "and labels stay. The UMAP layout and transfer results must be computed again."
    )
    labelling = stored_labelling(workspace)
    if labelling and (answers := labelling.decisions.answers.index.isin(rows).sum()):
        st.markdown(f"**{counted(answers, 'answer')}** that you gave for them in Review will be deleted too.")
    with st.container(horizontal=True):
        keep, remove = st.button("Keep them"), st.button("Remove for good", type="primary")
    if keep:
        st.rerun()
    with errors_shown():
        if remove:
            with st.spinner("Removing"):
                remove_documents(workspace.project, rows)
                confirm(f"{counted(len(rows), 'document')} removed.")
            st.rerun()
