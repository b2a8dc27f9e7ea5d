"""Correcting the tone of a document's passages, and taking that back."""

import pandas as pd
import streamlit as st

from mbay_core.errors import counted
from mbay_core.tone import TONES

from ..notices import show_text
from ..state.tones import save_decisions, tone_decisions
from ..state.workspace import Workspace
from .elements import choose_page, switch

_PASSAGES = 25  # on one page of the dialog


@st.dialog("Correct the tone", width="medium")
def correction_dialog(workspace: Workspace, passages: pd.DataFrame) -> None:
    """`passages` are one document's, as `current_tones` has them."""
    decisions, changed = tone_decisions(workspace), {}
    page = choose_page(len(passages), _PASSAGES, f"tones-{passages['row'].iat[0]}")
    with st.form("tones", border=False):
        for own in passages[page].itertuples():
            text, choice = st.columns([3, 2], vertical_alignment="center")
            with text:
                show_text(workspace.corpus.own_texts.iat[own.row][own.start : own.end], limit=1000)
            with choice:
                key = f"tone-{own.row}-{own.start}-{workspace.project.changed}-{len(decisions.edits)}"
                if (tone := switch("Tone", TONES, own.tone, key=key)) != own.tone:
                    changed[own.Index] = tone
        more = " Save before you turn the page." * (len(passages) > _PASSAGES)
        st.caption(
            f"A correction counts on every page and in the exports. The model does not learn from it.{more}"
        )
        if st.form_submit_button("Save", type="primary"):
            if not changed:
                st.rerun()
            message = f"The tone of {counted(len(changed), 'passage')} was corrected."
            save_decisions(workspace, decisions.corrected(workspace.corpus, passages, changed), message)


def offer_undo(workspace: Workspace) -> None:
    decisions = tone_decisions(workspace)
    if decisions.edits and st.button(
        "Undo correction",
        icon=":material/undo:",
        type="tertiary",
        help=f"Takes back the last of {counted(len(decisions.edits), 'correction')} of tone.",
    ):
        save_decisions(workspace, decisions.undone(), "The correction was undone.")
