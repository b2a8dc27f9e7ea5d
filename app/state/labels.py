"""The open project's classifier and labels, for every page."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import pandas as pd
import streamlit as st

from ..notices import confirm, progress_bar
from ..session import this_tab
from .workspace import Workspace

if TYPE_CHECKING:
    from mbay_core.classify.labelling import Labelling


_PART = "labelling"


def stored_labelling(workspace: Workspace) -> Labelling | None:
    """As saved: after a correction, a large project's surer predictions may be out of date."""
    if not workspace.revision(_PART):
        return None
    from mbay_core.classify.labelling import Labelling

    stored = workspace.part(_PART, Labelling.from_bundle)
    return _completed(workspace, stored) if stored and len(stored.judged) < len(workspace.project) else stored


def current_labelling(workspace: Workspace) -> Labelling | None:
    """None until a classifier is trained. Then it has judged every document, added ones too."""
    stored = stored_labelling(workspace)
    return _completed(workspace, stored) if stored and not stored.judged["current"].all() else stored


def current_labels(workspace: Workspace) -> pd.DataFrame:
    """One row a document.

    `given` is the file's label, or the user's correction. `label`, `probability` and `status` are the
    classifier's, with corrections in place; they are empty without a classifier.
    """
    labelling = current_labelling(workspace)

    def collect() -> pd.DataFrame:
        given = workspace.documents["label"].copy()
        if labelling is None:
            return pd.DataFrame({"given": given, "label": "", "probability": float("nan"), "status": ""})
        corrected = labelling.corrected
        given.loc[corrected.index] = corrected
        return labelling.results(workspace.posteriors).assign(given=given)

    return workspace.cached("labels", workspace.revision(_PART), collect)


def save_labelling(workspace: Workspace, labelling: Labelling, message: str = "") -> NoReturn:
    """Store it, say so, and start the page over."""
    this_tab().label_saves += 1  # see `fresh_key`
    workspace.save_part(_PART, labelling.to_bundle())
    if message:
        confirm(message)
    st.rerun()


def _completed(workspace: Workspace, labelling: Labelling) -> Labelling:
    """Kept in memory only: merely looking at a page must not make another tab's save conflict."""

    def complete() -> Labelling:
        with progress_bar() as progress:
            return labelling.up_to_date(workspace.posteriors, progress)

    return workspace.cached("labelling completed", workspace.revision(_PART), complete, "Classifying")


def best_labels(workspace: Workspace) -> pd.Series:
    """The user's label where there is one, and otherwise the classifier's."""
    labels = current_labels(workspace)
    return labels["given"].where(labels["given"] != "", labels["label"])


def label_columns(workspace: Workspace) -> pd.DataFrame | None:
    """What an exported table gains from the classifier, if there is one. Corrections are in place."""
    if not workspace.revision("labelling"):
        return None
    names = {"label": "assigned_label", "probability": "label_probability", "status": "label_status"}
    return (
        current_labels(workspace)[list(names)].astype({"probability": float}).round(4).rename(columns=names)
    )
