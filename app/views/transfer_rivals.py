"""Choosing the models to compare with the project's own, and starting the job."""

from typing import Any

import streamlit as st

from mbay_core.classify._methods import DEFAULT_METHOD, METHODS
from mbay_core.model._card import PRETRAINED

from ..label_widgets import METHOD_HELP
from ..model_choice import (
    LONG_DOCUMENTS,
    TRANSFORMERS,
    check_transformer,
    offered_models,
    transformer_missing,
    transformer_name,
    transformer_title,
)
from ..notices import errors_shown
from ..progress import run_in_background
from ..serving import server_paths_allowed
from ..state import Workspace
from .transfer_setup import ask_protocol, chosen_rows


def ask_rivals(workspace: Workspace, key: str, columns: list[str]) -> None:
    st.caption(
        "Every model places the same labelled documents, and is trained and tested on the same splits."
    )
    offered, own = offered_models(), workspace.project.model_fingerprint
    own_name = next(name for name, summary in offered.items() if summary.fingerprint == own)
    others = [name for name, summary in offered.items() if summary.fingerprint != own]
    left, right = st.columns(2)
    with left:
        column, settings = ask_protocol(workspace, columns)
    with right:
        chosen = st.multiselect(
            "Compare with your models",
            others,
            placeholder="None" if others else "None yet: the Models page makes and adds them",
            select_all=False,
        )
        rivals = {name: {"path": offered[name].source} for name in chosen} | _ask_transformers()
        method = st.selectbox(
            "Classifier",
            METHODS,
            METHODS.index(DEFAULT_METHOD),
            help=f"{METHOD_HELP} Only MBay has uncertainty to use.",
        )
        most = st.number_input(
            "Documents a language, at most",
            min_value=20,
            value=500,
            step=100,
            help="Larger languages are sampled, as a sentence-transformer is slow to place them.",
        )
    rows = chosen_rows(workspace)
    if st.button("Compare", type="primary", disabled=not rivals):
        with errors_shown():
            for rival in rivals.values():
                if "long_documents" in rival:
                    check_transformer(rival["path"].removeprefix(PRETRAINED))
            named = {f"{name} (2)" if name == own_name else name: rival for name, rival in rivals.items()}
            run_in_background(
                key,
                "Comparing models",
                "mbay_core.classify._project_transfer:compare_in_project",
                project_id=workspace.project.id,
                rows=rows,
                label_column=column,
                own_name=own_name,
                rivals=named,
                method=method,
                settings=settings | {"most_documents": most},
            )


def _ask_transformers() -> dict[str, dict[str, Any]]:
    if transformer_missing():
        return {}
    kinds = "name on huggingface.co" + ", or folder" * server_paths_allowed()
    names = st.multiselect(
        "And with sentence-transformers",
        TRANSFORMERS,
        placeholder=f"Choose, or type a {kinds}",
        accept_new_options=True,
        select_all=False,
        help="The first use of a name downloads that model from huggingface.co. No document is sent.",
    )
    ways = st.segmented_control(
        "Long documents",
        list(LONG_DOCUMENTS),
        selection_mode="multi",
        default=["truncate"],
        format_func=LONG_DOCUMENTS.__getitem__,
        disabled=not names,
        help="A sentence-transformer reads only so many tokens at once. Choose both to compare them.",
    )
    return {
        transformer_title(name, way): {"path": PRETRAINED + name, "long_documents": way}
        for name in map(transformer_name, names)
        for way in ways or ["truncate"]
    }
