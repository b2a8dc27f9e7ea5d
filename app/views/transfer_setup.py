"""Choosing how to measure transfer, and starting the job."""

import numpy as np
import streamlit as st

from mbay_core.classify._methods import DEFAULT_METHOD, METHODS
from mbay_core.text._languages import language_name

from ..label_widgets import METHOD_HELP, adaptation_input, label_columns, separator_input
from ..progress import run_in_background, watch_job
from ..state import Workspace, empty_state

_FIRST_METHODS = {DEFAULT_METHOD, "GLC", "GLCU-P", "LR"}


def show_setup(workspace: Workspace, measured: bool) -> None:
    key = f"transfer-{workspace.project.id}"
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
    with st.expander("Measure again" if measured else "What to measure", expanded=not measured):
        _form(workspace, key, columns)


@st.fragment
def _form(workspace: Workspace, key: str, columns: list[str]) -> None:
    languages, has_split = workspace.cached("transfer choices", (), lambda: _choices(workspace))
    st.caption("Trains on each language's labels in turn, and tests on held-out documents of every language.")
    left, right = st.columns(2)
    with left:
        column = st.selectbox("Column of labels", columns)
        sources = st.multiselect(
            "Train on", languages, format_func=language_name, placeholder="Every language"
        )
        group = st.selectbox(
            "Group by",
            ["id", *workspace.corpus.metadata_columns],
            None,
            placeholder="Nothing",
            help="Rows that share this column's value, such as translations, stay on one side of a split.",
        )
        centre, self_train = adaptation_input()
        resample = has_split and not st.checkbox(
            "Use the split column", True, help="Otherwise 5 stratified splits are drawn."
        )
    with right:
        first = [name for name in METHODS if name in _FIRST_METHODS]
        methods = st.multiselect("Classifiers", METHODS, first, help=METHOD_HELP)
        most = st.number_input(
            "Documents a language, at most",
            min_value=20,
            value=1000 if len(languages) <= 10 else 300,
            step=100,
            help="On each side of a split. Larger languages are sampled.",
        )
        separator = separator_input()
    if workspace.filters:
        st.caption(f"Only the {workspace.mask.sum():,} documents that pass the filters will be used.")
    if st.button("Measure transfer", type="primary", disabled=not methods):
        run_in_background(
            key,
            "Measuring transfer",
            "mbay_core.classify._project_transfer:measure_project",
            project_id=workspace.project.id,
            rows=np.flatnonzero(workspace.mask).tolist() if workspace.filters else None,
            label_column=column,
            methods=methods,
            settings={
                "sources": sources,
                "group_column": group,
                "resample": resample,
                "centre": centre,
                "self_train": self_train,
                "label_separator": separator,
                "most_documents": most,
            },
        )


def _choices(workspace: Workspace) -> tuple[list[str], bool]:
    posteriors = workspace.posteriors
    return sorted(set(posteriors.language[posteriors.placed])), bool(
        workspace.documents["split"].ne("").any()
    )
