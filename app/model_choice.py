"""Picking a model."""

import streamlit as st

from mbay_core._errors import MBayError
from mbay_core.model._card import ModelSummary, describe_model
from mbay_core.project._models import list_models

from .state import current_workspace


def choose_model(label: str, key: str) -> ModelSummary:
    """Offers the default, the user's own, and the open project's if it is none of those."""
    models = list_models()
    offered = {str(model.folder): (model.name, model.summary) for model in models if model.summary}
    fingerprints = {summary.fingerprint for _, summary in offered.values()}
    workspace = current_workspace()
    if workspace and workspace.project.model_fingerprint not in fingerprints:
        folder = workspace.project.model_folder
        offered[str(folder)] = ("The open project's model", describe_model(folder))
    if not offered:
        raise MBayError(f"{models[0].problem} Install mbay again, or train a model on the Models page.")

    labels: dict[str, str] = {}
    for place, (name, summary) in offered.items():
        text = f"{name} ({len(summary.languages)} languages)"
        # A select box tells its options apart by their labels.
        labels[place] = f"{text}, {summary.folder.name}" if text in labels.values() else text
    return offered[st.selectbox(label, list(offered), format_func=labels.__getitem__, key=key)][1]
