"""Choosing how to measure transfer and with which models, and starting the job."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.classify import DEFAULT_METHOD, IN_PAPER, LABELLING_PART, METHODS
from mbay_core.errors import counted
from mbay_core.model import PRETRAINED
from mbay_core.text import language_name

from ..figures.transfer import MEASURES
from ..notices import errors_shown, show_warning
from ..project.tasks import measuring
from ..safe_text import literal
from ..session import serves_one_user
from ..state.labels import stored_labelling
from ..state.workspace import Workspace, empty_state
from ..widgets.choices import kept
from ..widgets.jobs import run_in_background, watch_job
from ..widgets.labels import METHOD_HELP, adaptation_input, label_columns, methods_for, separator_input
from ..widgets.models import (
    LONG_DOCUMENTS,
    TRANSFORMERS,
    check_transformer,
    offered_models,
    transformer_missing,
    transformer_name,
    transformer_title,
)

_FIRST_METHODS = {DEFAULT_METHOD, "LR"}
_PAPER_METHODS = [name + IN_PAPER for name in ("GLC", "GLCU-P")]


Form = Callable[[Workspace, str, list[str]], None]  # given the job's key and the columns that hold labels


def show_setup(workspace: Workspace, part: str, title: str, form: Form, source: dict[str, str]) -> None:
    """Show the job that makes `part` while it runs, and otherwise the form that starts it.

    Its first choice is the column of the last result, whose `source` this is, or else the classifier's.
    """
    key = f"{part}-{workspace.project.id}"
    job = watch_job(key)
    if job is not None and job.state == "running":
        return
    labelling = stored_labelling(workspace)
    columns = label_columns(workspace) + [measuring.REVIEWED] * bool(labelling and len(labelling.corrected))
    trained = labelling.recipe.detail if labelling and labelling.recipe.origin == "column" else None
    usual = next((name for name in (source.get("column"), trained) if name in columns), None)
    columns = sorted(columns, key=lambda name: name != usual)
    if not columns:
        empty_state(
            "These documents have no labels",
            "Transfer is measured against labels that you trust. Load documents with a label column, "
            "or label some in Review.",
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


def show_source(workspace: Workspace, source: dict[str, str]) -> None:
    """Say which labels a result was measured against, and whether they are still the same."""
    if not (column := source.get("column")):
        return
    gone = column != measuring.REVIEWED and column not in workspace.documents
    if gone or _labels(workspace, column)[1] != source["digest"]:
        st.warning(
            "Out of date: documents or labels have changed since this was measured.",
            icon=":material/history:",
        )
    named = (
        "your examples and answers in Review"
        if column == measuring.REVIEWED
        else f"the column “{literal(column)}”"
    )
    st.caption(f"Measured against {named}.")


def choose_measure(workspace: Workspace, disabled: bool = False) -> str:
    return st.selectbox(
        "Measure",
        list(MEASURES),
        format_func=MEASURES.__getitem__,
        width=140,
        disabled=disabled,
        **kept(workspace, "measure"),
    )


def _labels(workspace: Workspace, column: str) -> tuple[pd.Series, str]:
    """Return each document's label, and their digest."""

    def read() -> tuple[pd.Series, str]:
        labels = measuring.labels_in(workspace.documents, column, stored_labelling(workspace))
        return labels, measuring.digest_of(labels)

    return workspace.cached("transfer labels", (column, workspace.revision(LABELLING_PART)), read)


def ask_measurement(workspace: Workspace, key: str, columns: list[str]) -> None:
    st.caption("Trains on each language's labels in turn, and tests on held-out documents of every language.")
    left, right = st.columns(2)
    with left:
        column, settings = ask_protocol(workspace, columns)
    with right:
        offered = methods_for(workspace)
        first = [name for name in offered if name in _FIRST_METHODS]
        methods = st.multiselect(
            "Classifiers", offered, first, help=METHOD_HELP, **kept(workspace, "transfer methods")
        )
        explanation = (
            "Adds GLC and GLCU-P on posteriors as they come, to show what uncertainty is worth there."
        )
        if workspace.is_mbay and st.checkbox(
            "Also in the paper's setting", True, help=explanation, **kept(workspace, "paper")
        ):
            methods = methods + _PAPER_METHODS
        usual = 1000 if len(workspace.document_languages) <= 10 else 300
        settings["most_documents"] = _ask_most(workspace, "most measured", usual, "On each side of a split.")
    arguments = _job_arguments(workspace, column, settings)
    if st.button("Measure transfer", type="primary", disabled=not methods):
        run_in_background(key, "Measuring transfer", measuring.measure_project, methods=methods, **arguments)


def _ask_most(workspace: Workspace, name: str, usual: int, hint: str) -> int:
    label, hint = "Documents a language, at most", f"{hint} Larger languages are sampled."
    return st.number_input(label, min_value=20, value=usual, step=100, help=hint, **kept(workspace, name))


def ask_protocol(workspace: Workspace, columns: list[str]) -> tuple[str, dict[str, Any]]:
    """Ask for the column of labels, and the settings of a `Protocol`."""
    with st.container(horizontal=True):
        column = st.selectbox("Column of labels", columns, **kept(workspace, "transfer column"))
        usual = workspace.corpus.label_separator if column == "label" else None
        if column == measuring.REVIEWED and (labelling := stored_labelling(workspace)):
            usual = labelling.recipe.label_separator
        separator = separator_input(usual, **kept(workspace, f"separator {column}"))
    labelled = (_labels(workspace, column)[0] != "").to_numpy() & workspace.mask & workspace.posteriors.placed
    if len(codes := set(workspace.posteriors.language[labelled])) < 2:
        have = f"Only {language_name(min(codes))} has" if codes else "No language has"
        show_warning(
            f"{have} labels here, so nothing can be measured across languages. Label some documents of "
            "another language in Review."
        )
    languages = sorted(workspace.document_languages, key=language_name)
    sources = st.multiselect(
        "Train on",
        languages,
        format_func=language_name,
        placeholder="Every language",
        **kept(workspace, "sources"),
    )
    with st.container(horizontal=True):
        group = st.selectbox(
            "Group by",
            ["id", *workspace.corpus.metadata_columns],
            None,
            placeholder="Nothing",
            help="Rows that share this column's value, such as translations, stay on one side of a split.",
            **kept(workspace, "transfer groups"),
        )
        centre, self_train = adaptation_input(**kept(workspace, "adaptation"))
    resample = bool(workspace.documents["split"].ne("").any()) and not st.checkbox(
        "Use the split column",
        True,
        help="Otherwise 5 stratified splits are drawn.",
        **kept(workspace, "own split"),
    )
    return column, {
        "sources": sources,
        "group_column": group,
        "resample": resample,
        "centre": centre,
        "self_train": self_train,
        "label_separator": separator,
    }


def _job_arguments(workspace: Workspace, column: str, settings: dict[str, Any]) -> dict[str, Any]:
    rows = np.flatnonzero(workspace.mask).tolist() if workspace.filters else None
    if rows is not None:
        st.caption(f"The filters leave {counted(len(rows), 'document')} to use.")
    return {"project_id": workspace.project.id, "rows": rows, "label_column": column, "settings": settings}


def ask_rivals(workspace: Workspace, key: str, columns: list[str]) -> None:
    st.caption(
        "Every model embeds the same labelled documents, and is trained and tested on the same splits."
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
            **kept(workspace, "rivals"),
        )
        rivals = {name: {"path": offered[name].source} for name in chosen} | _ask_transformers(workspace)
        method = st.selectbox(
            "Classifier",
            METHODS,
            METHODS.index(DEFAULT_METHOD),
            help=f"{METHOD_HELP} Only MBay has uncertainty to use.",
            **kept(workspace, "comparison method"),
        )
        settings["most_documents"] = _ask_most(
            workspace, "most compared", 500, "A sentence-transformer is slow."
        )
    arguments = _job_arguments(workspace, column, settings) | {"own_name": own_name, "method": method}
    if st.button("Compare", type="primary", disabled=not rivals):
        with errors_shown():
            for rival in rivals.values():
                if "long_documents" in rival:
                    check_transformer(rival["path"].removeprefix(PRETRAINED))
            named = {f"{name} (2)" if name == own_name else name: rival for name, rival in rivals.items()}
            run_in_background(
                key, "Comparing models", measuring.compare_in_project, rivals=named, **arguments
            )


def _ask_transformers(workspace: Workspace) -> dict[str, dict[str, Any]]:
    if transformer_missing():
        return {}
    kinds = "name on huggingface.co" + ", or folder" * serves_one_user()
    names = st.multiselect(
        "And with sentence-transformers",
        TRANSFORMERS,
        placeholder=f"Choose, or type a {kinds}",
        accept_new_options=True,
        select_all=False,
        help="The first use of a name downloads that model from huggingface.co. No document is sent.",
        **kept(workspace, "transformers"),
    )
    ways = st.segmented_control(
        "Long documents",
        list(LONG_DOCUMENTS),
        selection_mode="multi",
        default=["truncate"],
        format_func=LONG_DOCUMENTS.__getitem__,
        disabled=not names,
        help="A sentence-transformer reads only so many tokens at once. Choose both to compare them.",
        **kept(workspace, "long documents"),
    )
    return {
        transformer_title(name, way): {"path": PRETRAINED + name, "long_documents": way}
        for name in map(transformer_name, names)
        for way in ways or ["truncate"]
    }
