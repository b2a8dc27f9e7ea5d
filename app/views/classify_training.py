"""Training the project's classifier from a column, from label names or from topics."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.classify._labelling import Labelling, Recipe
from mbay_core.classify._methods import DEFAULT_METHOD
from mbay_core.classify._names import name_vectors, parse_names
from mbay_core.classify._splits import held_out
from mbay_core.text._languages import language_name

from ..label_state import save_labelling
from ..label_widgets import (
    METHOD_HELP,
    adaptation_input,
    fresh_key,
    label_columns,
    methods_for,
    separator_input,
    show_notes,
)
from ..navigation import page_link
from ..notices import errors_shown
from ..progress import progress_bar
from ..safe_text import literal, shorten
from ..state import Workspace
from ..topic_state import current_topics

_ORIGINS = {"column": "A label column", "names": "Label names", "topics": "Topics"}
_Start = Callable[[], Labelling]


def show_training(workspace: Workspace, labelling: Labelling | None) -> None:
    columns = label_columns(workspace)
    usual = labelling.recipe.origin if labelling else "column" if "label" in columns else "names"
    # The key folds it away again after each save.
    box = st.expander(
        _describe(labelling) if labelling else "Train a classifier",
        expanded=labelling is None,
        key=fresh_key("training"),
    )
    with box, errors_shown():
        origin = st.segmented_control(
            "Train from", list(_ORIGINS), default=usual, required=True, format_func=_ORIGINS.__getitem__
        )
        ask = {"column": _from_column, "names": _from_names, "topics": _from_topics}[origin]
        start = ask(workspace, labelling)
        if start and st.button("Train", type="primary"):
            with progress_bar() as progress:
                progress("Training", 0, 0)
                trained = start().up_to_date(workspace.posteriors, progress)
            if labelling:
                trained = trained.with_threshold(labelling.recipe.threshold)
            save_labelling(workspace, trained, "The classifier is trained and saved.")
    if labelling:
        show_notes(labelling.classifier.notes_)


def _describe(labelling: Labelling) -> str:
    recipe, classifier = labelling.recipe, labelling.classifier
    origin = {
        "column": f"{len(labelling.examples):,} examples in “{literal(shorten(recipe.detail, 30))}”",
        "names": "their names",
        "topics": "the topics",
    }[recipe.origin]
    parts = [f"**{len(classifier.classes_)} labels**, learned from {origin}"]
    if reviewed := len(labelling.corrected):
        parts.append(f"{reviewed:,} reviewed")
    if recipe.origin == "column" and classifier.accuracy_ is not None:
        parts.append(f"{classifier.accuracy_:.0%} right on held-out examples")
    return " · ".join([*parts, "Train again"])


def _from_column(workspace: Workspace, earlier: Labelling | None) -> _Start | None:
    if not (columns := label_columns(workspace)):
        st.info("These documents have no column of labels. Train from label names or from topics.")
        return None
    with st.container(horizontal=True):
        column = st.selectbox("Column of labels", columns)
        examples = workspace.documents[column].astype("str").fillna("")[workspace.mask]
        examples = examples[examples != ""]
        language = pd.Series(workspace.posteriors.language[examples.index], examples.index)
        options = sorted(set(language.unique()) - {""})
        chosen = st.multiselect(
            "Examples in", options, format_func=language_name, placeholder="Every language"
        )
    if chosen:
        examples = examples[language.isin(chosen)]
    with st.container(horizontal=True):
        methods = methods_for(workspace)
        method = st.selectbox("Classifier", methods, methods.index(DEFAULT_METHOD), help=METHOD_HELP)
        centre, self_train = adaptation_input()
        separator = separator_input()
    held = held_out(workspace.documents["split"][examples.index])
    if held.any() and st.checkbox("Only rows whose split is train", True):
        examples = examples[~held]
    st.caption(f"{len(examples):,} examples{' pass the filters' if workspace.filters else ''}.")
    recipe = Recipe("column", column, method, centre, self_train, separator)
    return lambda: Labelling.start(recipe, workspace.posteriors, examples, earlier=earlier)


def _from_names(workspace: Workspace, earlier: Labelling | None) -> _Start:
    typed = st.text_area(
        "Labels, one a line",
        earlier.recipe.detail if earlier and earlier.recipe.origin == "names" else "",
        placeholder="sport\npolitics\nbusiness: economy, company, market",
        help="In any of the model's languages. Keywords after a colon sharpen a vague name.",
    )
    language = st.selectbox(
        "Their language",
        sorted(workspace.model_languages, key=language_name),
        None,
        format_func=language_name,
        placeholder="Work it out",
        width=220,
    )

    def start() -> Labelling:
        names = name_vectors(workspace.model, parse_names(typed), language)
        return Labelling.start(Recipe("names", typed), workspace.posteriors, names=names, earlier=earlier)

    return start


def _from_topics(workspace: Workspace, earlier: Labelling | None) -> _Start | None:
    if (topics := current_topics(workspace)) is None:
        st.info("There are no topics yet.")
        page_link("topics")
        return None
    names = topics.names(workspace.reader_language)
    if len({name.casefold() for name in names.values()}) < len(names):
        names = {number: f"{number} {name}" for number, name in names.items()}
    chosen = st.multiselect("Topics", list(names), format_func=names.__getitem__, placeholder="All")
    st.caption("Each topic becomes a label, under its present name, with its documents as the examples.")

    def start() -> Labelling:
        rows = np.flatnonzero(np.isin(topics.assignment, chosen or list(names)) & workspace.mask)
        examples = pd.Series(topics.assignment[rows], rows).map(names).astype("str")
        return Labelling.start(Recipe("topics"), workspace.posteriors, examples, earlier=earlier)

    return start
