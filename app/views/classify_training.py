"""Training the project's classifier, and editing its labels."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from mbay_core.classify import DEFAULT_METHOD, held_out
from mbay_core.errors import counted
from mbay_core.text import language_name

from ..analysis.label_decisions import LabelDecisions, Recipe
from ..analysis.labelling import Labelling, embedded_names
from ..navigation import page_link
from ..notices import errors_shown, progress_bar, show_notes
from ..safe_text import literal, shorten
from ..state.labels import save_labelling, uncovered
from ..state.topics import current_topics
from ..state.workspace import Workspace
from ..widgets.elements import choose_language, switch
from ..widgets.labels import (
    METHOD_HELP,
    adaptation_input,
    fresh_key,
    label_columns,
    methods_for,
    separator_input,
)

_ORIGINS = {"column": "A label column", "names": "Label names", "topics": "Topics"}
_MOST_UNCOVERED = 8
_Start = Callable[[], Labelling]


def show_training(workspace: Workspace, labelling: Labelling | None) -> None:
    usual = (
        labelling.recipe.origin if labelling else "column" if "label" in label_columns(workspace) else "names"
    )
    # The key folds it away again after each save.
    box = st.expander(
        _describe(labelling) if labelling else "Train a classifier",
        expanded=labelling is None,
        key=fresh_key("training"),
    )
    with box, errors_shown():
        origin = switch("Train from", _ORIGINS, usual, titled=True, format_func=_ORIGINS.__getitem__)
        ask = {"column": _from_column, "names": _from_names, "topics": _from_topics}[origin]
        if start := ask(workspace, labelling):
            _train(workspace, start, labelling)
        if labelling:
            st.caption(
                "Adding or removing documents changes no other label, until you train or teach it again."
            )
    if labelling:
        classifier = labelling.classifier
        show_notes([note for note in (*classifier.notes_, classifier.pipeline_.caveat) if note])
        _show_uncovered(workspace, labelling)


def edit_labels(workspace: Workspace, labelling: Labelling) -> None:
    def after(decisions: LabelDecisions) -> Labelling:
        return labelling.after(decisions, workspace.posteriors).up_to_date(workspace.posteriors)

    with st.popover("Rename labels", key=fresh_key("editing")), st.form("rename-label", border=False):
        old = st.selectbox("Label to rename", labelling.labels)
        new = st.text_input("New name", help="With the name of another label, the two are merged.")
        st.caption("Answers follow the label. Your file is not changed.")
        if st.form_submit_button("Rename"):
            with errors_shown():
                renamed = after(labelling.decisions.renamed(old, new))
                merged = len(renamed.labels) < len(labelling.labels)
                save_labelling(workspace, renamed, f"{'Merged into' if merged else 'Renamed to'} {new}.")
        if labelling.decisions.renames and st.form_submit_button("Restore the original labels"):
            restored = after(labelling.decisions.without_renames())
            save_labelling(workspace, restored, "Restored." + _no_longer_counted(labelling, restored))


def _train(workspace: Workspace, start: _Start, earlier: Labelling | None) -> None:
    with progress_bar() as progress:
        progress("Training", 0, 0)
        trained = start().up_to_date(workspace.posteriors, progress)
    message = "The classifier is trained and saved."
    if earlier:
        trained = trained.with_threshold(earlier.recipe.threshold)
        message += " These labels keep the names that you gave them." * bool(trained.decisions.renames)
        message += _no_longer_counted(earlier, trained)
    save_labelling(workspace, trained, message)


def _no_longer_counted(before: Labelling, after: Labelling) -> str:
    rows = before.corrected.index.difference(after.corrected.index)
    undecided = rows.isin(after.decisions.answers.index).sum()
    counts = {
        "set aside until their labels return": len(rows) - undecided,
        "that no longer decide a label, and are asked again in Review": undecided,
    }
    return "".join(f" Answers {kind}: {count:,}." for kind, count in counts.items() if count)


def _describe(labelling: Labelling) -> str:
    recipe, classifier = labelling.recipe, labelling.classifier
    origin = {
        "column": f"{counted(len(labelling.examples), 'example')} in “{literal(shorten(recipe.detail, 30))}”",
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
    last = Recipe("column", columns[0], label_separator=workspace.corpus.label_separator)
    if earlier and earlier.recipe.origin == "column" and earlier.recipe.detail in columns:
        last = earlier.recipe
    with st.container(horizontal=True):
        column = st.selectbox("Column of labels", columns, columns.index(last.detail))
        examples = workspace.documents[column].astype("str").fillna("")[workspace.mask]
        examples = examples[examples != ""]
        language = pd.Series(workspace.posteriors.language[examples.index], examples.index)
        options = sorted(set(language.unique()) - {""})
        before = [code for code in last.languages if code in options]
        chosen = st.multiselect(
            "Examples in", options, before, format_func=language_name, placeholder="Every language"
        )
    if chosen:
        examples = examples[language.isin(chosen)]
    with st.container(horizontal=True):
        methods = methods_for(workspace)
        first = methods.index(last.method if last.method in methods else DEFAULT_METHOD)
        method = st.selectbox("Classifier", methods, first, help=METHOD_HELP)
        centre, self_train = adaptation_input((last.centre, last.self_train))
        separator = separator_input(last.label_separator if column == last.detail else None)
    held = held_out(workspace.documents["split"][examples.index])
    every_split = bool(held.any()) and not st.checkbox("Only rows whose split is train", not last.every_split)
    examples = examples if every_split else examples[~held]
    st.caption(f"Examples{' that pass the filters' if workspace.filters else ''}: {len(examples):,}")
    recipe = Recipe(
        "column",
        column,
        method,
        centre,
        self_train,
        separator,
        languages=tuple(chosen),
        every_split=every_split,
    )
    if not st.button("Train", type="primary"):
        return None
    return lambda: Labelling.start(recipe, workspace.posteriors, examples, earlier=earlier)


def _from_names(workspace: Workspace, earlier: Labelling | None) -> _Start | None:
    last = earlier.recipe if earlier and earlier.recipe.origin == "names" else Recipe("names")
    with st.form("label-names", border=False):
        typed = st.text_area(
            "Labels, one a line",
            last.detail,
            height=160,
            placeholder="sport\npolitics\nbusiness: economy, company, market",
            help="In any of the model's languages. Keywords after a colon sharpen a vague name.",
        )
        before = next(iter(last.languages), None)
        language = choose_language("Their language", workspace.model_languages, before, width=220)
        if not st.form_submit_button("Train", type="primary"):
            return None
    recipe = Recipe("names", typed, languages=(language,) if language else ())

    def start() -> Labelling:
        names = embedded_names(workspace.model, recipe)
        return Labelling.start(recipe, workspace.posteriors, names=names, earlier=earlier)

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

    return start if st.button("Train", type="primary") else None


def _show_uncovered(workspace: Workspace, labelling: Labelling) -> None:
    found, topics = uncovered(workspace), current_topics(workspace)
    if found is None or found.empty or topics is None:
        return
    recipe, names = labelling.recipe, topics.names(workspace.reader_language)
    title = f"Topics that no label seems to cover: {found['share'].sum():.0%} of the documents"
    with st.expander(title, icon=":material/lightbulb:"), errors_shown():
        st.caption("Until they get labels of their own, their documents swell the nearest label.")
        for number, share, label in found.head(_MOST_UNCOVERED).itertuples():
            row = st.container(horizontal=True, vertical_alignment="center")
            row.markdown(f"**{literal(names[number])}** · {share:.0%}, mostly labelled {literal(label)}")
            if recipe.origin == "names" and row.button("Add as a label", key=f"cover-{number}"):
                terms = topics.names(next(iter(recipe.languages), workspace.reader_language))[number]
                name, _, keywords = terms.replace(":", " ").replace(";", ",").partition(", ")
                grow = partial(labelling.with_label, name, keywords, workspace.model, workspace.posteriors)
                _train(workspace, grow, labelling)
