"""The tone of the open project's passages, with the user's corrections."""

from __future__ import annotations

from contextlib import suppress
from typing import NoReturn

import pandas as pd
import streamlit as st

from mbay_core import tone as core

from ..analysis.tones import TONE_PART, ToneDecisions
from ..notices import confirm, progress_bar
from .workspace import Workspace, remembered


@remembered
def tone_model(workspace: Workspace) -> core.Tone | None:
    """Return None if it does not fit the project's model."""
    if workspace.is_mbay:
        with suppress(core.UnfitModel):
            return core.Tone.load(workspace.stored_model)
    return None


def tone_decisions(workspace: Workspace) -> ToneDecisions:
    return workspace.part(TONE_PART, ToneDecisions.from_bundle) or ToneDecisions()


def save_decisions(workspace: Workspace, decisions: ToneDecisions, message: str = "") -> NoReturn:
    workspace.save_parts({TONE_PART: decisions.to_bundle()})
    if message:
        confirm(message)
    st.rerun()


def shows_tone(workspace: Workspace) -> bool:
    if (model := tone_model(workspace)) is None:
        return False
    if (shown := tone_decisions(workspace).shown) is not None:
        return shown
    texts, languages = workspace.corpus.own_texts, workspace.posteriors.language
    return workspace.cached("opinions", (), lambda: model.finds_opinions(texts, languages))


def current_tones(workspace: Workspace) -> pd.DataFrame | None:
    """Return the table of `ToneDecisions.applied`, or None if the project shows no tone."""
    if (model := tone_model(workspace)) is None or not shows_tone(workspace):
        return None

    def read() -> pd.DataFrame:
        with progress_bar() as progress:
            return model.passages(
                workspace.corpus.own_texts.tolist(), workspace.posteriors.language, progress
            )

    passages = workspace.cached("tones as read", (), read)
    return workspace.cached(
        "tones",
        workspace.revision(TONE_PART),
        lambda: tone_decisions(workspace).applied(workspace.corpus, passages),
    )
