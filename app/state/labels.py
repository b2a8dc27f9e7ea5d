"""The open project's classifier and labels, for every page."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

import pandas as pd
import streamlit as st

from mbay_core.classify import LABELLING_PART

from ..notices import confirm, progress_bar
from ..session import this_tab
from .topics import current_topics
from .workspace import Workspace

if TYPE_CHECKING:  # these import scikit-learn, which a project without a classifier does not wait for
    from ..analysis.label_shares import Shares
    from ..analysis.labelling import Labelling


def stored_labelling(workspace: Workspace) -> Labelling | None:
    """Return it as saved. After an answer, a large project's surer predictions may be out of date."""
    if not workspace.revision(LABELLING_PART):
        return None
    from ..analysis.labelling import Labelling

    stored = workspace.part(LABELLING_PART, Labelling.from_bundle)
    return _completed(workspace, stored) if stored and len(stored.judged) < len(workspace.project) else stored


def current_labelling(workspace: Workspace) -> Labelling | None:
    """Return it with every document judged, added ones too, or None until a classifier is trained."""
    stored = stored_labelling(workspace)
    return _completed(workspace, stored) if stored and not stored.judged["current"].all() else stored


def current_labels(workspace: Workspace) -> pd.DataFrame:
    """Return one row a document.

    `given` is the user's own label, from the file or from Review. `label`, `probability` and `status` are the
    classifier's, or an example's or an answer's; they are empty without a classifier.
    """
    labelling = current_labelling(workspace)

    def collect() -> pd.DataFrame:
        given = workspace.documents["label"].copy()
        if labelling is None:
            return pd.DataFrame({"given": given, "label": "", "probability": float("nan"), "status": ""})
        own = pd.Series(labelling.own_labels(len(given)), dtype="str")
        results = labelling.results(workspace.posteriors)
        examples = (own != "") & (results["status"] != "reviewed")
        results.loc[examples, "label"] = own[examples]
        results.loc[examples, ["probability", "status", "note"]] = (1.0, "given", "")
        # The file's label column belongs to another codebook, unless the classifier learned from it.
        if (labelling.recipe.origin, labelling.recipe.detail) == ("column", "label"):
            own = own.where(own != "", labelling.decisions.in_present_names(given))
        return results.assign(given=own)

    return workspace.cached("labels", workspace.revision(LABELLING_PART), collect)


def label_shares(workspace: Workspace) -> Shares | None:
    """Return the shares among the documents that pass the filters, or None without a classifier."""
    if (labelling := stored_labelling(workspace)) is None:
        return None
    from ..analysis.labelling import shares_among

    depends_on = workspace.revision(LABELLING_PART), workspace.filters
    return workspace.cached(
        "label shares", depends_on, lambda: shares_among(labelling, workspace.posteriors, workspace.mask)
    )


def uncovered(workspace: Workspace) -> pd.DataFrame | None:
    """Return the topics that no label covers, if there are both topics and a classifier."""
    labelling = stored_labelling(workspace)
    if labelling is None or (topics := current_topics(workspace)) is None:
        return None
    from ..analysis.label_coverage import uncovered_topics

    return workspace.cached(
        "uncovered topics",
        (workspace.revision(LABELLING_PART), workspace.revision("topics")),
        lambda: uncovered_topics(
            labelling.classifier.pipeline_, workspace.posteriors, topics.assignment, labelling.decisions.names
        ),
    )


def save_labelling(workspace: Workspace, labelling: Labelling, message: str = "") -> NoReturn:
    """Store it, say so, and start the page over."""
    this_tab().label_saves += 1  # see `fresh_key`
    workspace.save_parts({LABELLING_PART: labelling.to_bundle()})
    if message:
        confirm(message)
    st.rerun()


def _completed(workspace: Workspace, labelling: Labelling) -> Labelling:
    """Complete it in memory only: looking at a page must not make another tab's save conflict."""

    def complete() -> Labelling:
        with progress_bar() as progress:
            return labelling.up_to_date(workspace.posteriors, progress, workspace.project.batch_numbers())

    return workspace.cached(
        "labelling completed", workspace.revision(LABELLING_PART), complete, "Classifying"
    )


def best_labels(workspace: Workspace) -> pd.Series:
    """Return the user's label where there is one, and otherwise the classifier's."""
    labels = current_labels(workspace)
    return labels["given"].where(labels["given"] != "", labels["label"])


def label_columns(workspace: Workspace) -> pd.DataFrame | None:
    """Return what an exported table gains from the classifier, if any. The user's labels come first."""
    if not workspace.revision(LABELLING_PART):
        return None
    names = {"label": "assigned_label", "probability": "label_probability", "status": "label_status"}
    return (
        current_labels(workspace)[list(names)].astype({"probability": float}).round(4).rename(columns=names)
    )
