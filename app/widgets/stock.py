"""The stock text that is set aside, and taking it back."""

import pandas as pd
import streamlit as st

from mbay_core.errors import counted

from ..notices import errors_shown
from ..project.changes import restocked
from ..safe_text import literal, shorten
from ..state.workspace import Workspace
from .elements import TEXT_COLUMN, show_columns
from .intake import update_documents

_MEANING = (
    "Banners, disclaimers, signatures, canned replies and placeholders count under no language, topic or "
    "label. Every document keeps its whole text in exports."
)


def show_stock(stock: pd.DataFrame) -> None:
    columns = {"text": TEXT_COLUMN, "documents": "Documents", "set_aside": "Set aside"}
    show_columns(stock, columns, height=min(248, 38 + 35 * len(stock)))


def choose_stock(workspace: Workspace) -> None:
    stock = workspace.corpus.stock
    st.subheader("Stock text", anchor=False, help=_MEANING)
    if len(stock):
        show_stock(stock)
    else:
        st.caption("No banner, signature or placeholder is set aside.")
    if st.button("Choose what is set aside" if len(stock) else "Look for stock text"):
        _ask(workspace)


@st.dialog("Stock text", width="medium")
def _ask(workspace: Workspace) -> None:
    # All documents together may show stock that no single batch did.
    found = workspace.cached("all stock", (), workspace.corpus.with_stock, "Looking for stock text")
    if found.stock.empty:
        st.markdown("These documents have no stock text.")
        return
    st.caption(f"{_MEANING} Untick what your customers wrote.")
    with st.form("stock", border=False):
        with st.container(height=300 if len(found.stock) > 6 else "content", border=True):
            taken_back = [
                key
                for key, text, documents, ticked in found.stock.itertuples()
                if not st.checkbox(
                    literal(f"{shorten(text, 200)} ({documents:,})"), ticked, key=f"{workspace.key}-{key}"
                )
            ]
        st.caption(
            "The documents that change are embedded again, and can change their topic and label. The UMAP "
            "layout and transfer results must be computed again. The topics themselves stay until you find "
            "them again, under Settings on the Topics page."
        )
        apply = st.form_submit_button("Apply", type="primary")
    if apply:
        intake = restocked(workspace.corpus, found.counting(taken_back))
        if not intake.rows:
            st.rerun()
        with errors_shown():
            update_documents(workspace, intake, f"{counted(len(intake.rows), 'document')} changed.")
