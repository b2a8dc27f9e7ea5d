"""Choosing how to measure transfer and with which models, and starting the job."""

from collections.abc import Callable
from typing import Any

import numpy as np
import streamlit as st

from mbay_core.classify.methods import DEFAULT_METHOD, METHODS
from mbay_core.model.card import PRETRAINED
from mbay_core.text.languages import language_name

from ..notices import errors_shown
from ..project.tasks import measuring
from ..state.workspace import Workspace, empty_state
from ..widgets.jobs import run_in_background, watch_job
from ..widgets.labels import METHOD_HELP, adaptation_input, label_columns, methods_for, separator_input
from ..widgets.models import (
    LONG_DOCUMENTS,
    TRANSFORMERS,
    check_transformer,
    offered_models,
    server_paths_allowed,
    transformer_missing,
    transformer_name,
    transformer_title,
)

_FIRST_METHODS = {DEFAULT_METHOD, "GLC", "GLCU-P", "LR"}


Form = Callable[[Workspace, str, list[str]], None]  # given the job's key and the columns that hold labels


def show_setup(workspace: Workspace, part: str, title: str, form: Form) -> None:
    """The job that makes `part` while it runs, and otherwise the form that starts it."""
    key = f"{part}-{workspace.project.id}"
    job = watch_job(key)
    if job is not None and job.state == "running":
        return
    columns = label_columns(workspace)
    if not columns:
        empty_state(
            "These documents have no labels",
            "Transfer is measured against labels that you trust. Load documents with a label column, "
            "or classify from label names.",
            "classify",
        )

    @st.fragment
    def panel() -> None:
        revision = workspace.revision(part)
        box = st.expander(title, expanded=not revision, key=f"setup-{part}-{revision}", on_change="rerun")
        if box.open:
            with box:
                form(workspace, key, columns)

    panel()


def ask_measurement(workspace: Workspace, key: str, columns: list[str]) -> None:
    st.caption("Trains on each language's labels in turn, and tests on held-out documents of every language.")
    left, right = st.columns(2)
    with left:
        column, settings = ask_protocol(workspace, columns)
    with right:
        offered = methods_for(workspace)
        first = [name for name in offered if name in _FIRST_METHODS]
        methods = st.multiselect("Classifiers", offered, first, help=METHOD_HELP)
        most = st.number_input(
            "Documents a language, at most",
            min_value=20,
            value=1000 if len(workspace.document_languages) <= 10 else 300,
            step=100,
            help="On each side of a split. Larger languages are sampled.",
        )
    rows = chosen_rows(workspace)
    if st.button("Measure transfer", type="primary", disabled=not methods):
        run_in_background(
            key,
            "Measuring transfer",
            measuring.measure_project,
            project_id=workspace.project.id,
            rows=rows,
            label_column=column,
            methods=methods,
            settings=settings | {"most_documents": most},
        )


def ask_protocol(workspace: Workspace, columns: list[str]) -> tuple[str, dict[str, Any]]:
    """The column of labels, and settings of a `Protocol`."""
    with st.container(horizontal=True):
        column, separator = st.selectbox("Column of labels", columns), separator_input()
    languages = sorted(workspace.document_languages, key=language_name)
    sources = st.multiselect("Train on", languages, format_func=language_name, placeholder="Every language")
    with st.container(horizontal=True):
        group = st.selectbox(
            "Group by",
            ["id", *workspace.corpus.metadata_columns],
            None,
            placeholder="Nothing",
            help="Rows that share this column's value, such as translations, stay on one side of a split.",
        )
        centre, self_train = adaptation_input()
    resample = bool(workspace.documents["split"].ne("").any()) and not st.checkbox(
        "Use the split column", True, help="Otherwise 5 stratified splits are drawn."
    )
    return column, {
        "sources": sources,
        "group_column": group,
        "resample": resample,
        "centre": centre,
        "self_train": self_train,
        "label_separator": separator,
    }


def chosen_rows(workspace: Workspace) -> list[int] | None:
    """None for all."""
    if not workspace.filters:
        return None
    st.caption(f"Only the {workspace.mask.sum():,} documents that pass the filters will be used.")
    return np.flatnonzero(workspace.mask).tolist()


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
                measuring.compare_in_project,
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
