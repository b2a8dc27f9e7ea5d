"""Checking the least certain documents. Each answer retrains the classifier."""

from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

from mbay_core.classify.confidence import NO_CLASS, UNSURE
from mbay_core.classify.examples import split_labels
from mbay_core.classify.labelling import Labelling
from mbay_core.corpus.corpus import label_key
from mbay_core.corpus.write import csv_bytes

from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.labels import current_labels, save_labelling, stored_labelling
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.labels import fresh_key, show_document

_BUTTONS = 8


@dataclass
class _Review:
    skipped: list[int] = field(default_factory=list)


def render() -> None:
    st.title("Review", anchor=False)
    workspace = require_workspace("This page shows the documents that the classifier is least sure of.")
    labelling = stored_labelling(workspace)
    if labelling is None:
        empty_state("There is no classifier yet", "Train one from labels, label names or topics.", "classify")
    skipped = this_tab().page(_Review).skipped
    queue = pd.Index(labelling.queue())
    queue = queue[workspace.mask[queue]]
    left = current_labels(workspace)["status"].iloc[queue]
    unsure, strays = (left == UNSURE).sum(), (left == NO_CLASS).sum()
    st.caption(
        f"{len(labelling.corrected):,} reviewed · {unsure:,} unsure and {strays:,} of no class left. "
        "The least certain come first, and each answer retrains the classifier and is saved."
    )
    waiting = queue[~queue.isin(skipped)]
    if len(waiting):
        row = int(waiting[0])
        _ask(workspace, labelling, row)
        document = workspace.documents.iloc[row]
        given = (
            f" · labelled {literal(shorten(document['label'], 60))} in the file" if document["label"] else ""
        )
        st.caption(f"Document {literal(shorten(document['id'], 60))}{given}")
        show_document(workspace, labelling, document["text"], workspace.posteriors[row])
    else:
        st.success("Nothing is left to review" + (" within the filters." if workspace.filters else "."))
        if len(queue):
            st.button("Show the skipped ones again", on_click=skipped.clear)
    _history(workspace, labelling)


def _ask(workspace: Workspace, labelling: Labelling, row: int) -> None:
    classifier = labelling.classifier
    separator = classifier.label_separator
    probabilities = pd.Series(classifier.predict_proba(workspace.posteriors[row])[0], classifier.classes_)
    likeliest = list(probabilities.sort_values(ascending=False).index)
    answer: list[str] = []
    # Keys name the row, so that a second, late click cannot label the next document.
    with st.container(horizontal=True, vertical_alignment="center", key="answers"):
        if separator:
            guess = split_labels(labelling.judged["closest"][row], separator)
            guess = [name for name in guess if name in likeliest]
            chosen = st.multiselect(
                "Labels",
                likeliest,
                guess,
                key=f"several-{row}",
                accept_new_options=True,
                label_visibility="collapsed",
            )
            answer = (
                chosen
                if st.button("Save labels", key=f"save-{row}", type="primary", disabled=not chosen)
                else []
            )
        else:
            # In alphabetical order, the buttons stay in place from one document to the next.
            for name in sorted(likeliest[:_BUTTONS]):
                best = name == likeliest[0]
                if st.button(
                    literal(shorten(name, 30)),
                    key=f"answer-{row}-{name}",
                    type="primary" if best else "secondary",
                ):
                    answer = [name]
            other = st.selectbox(
                "Another label",
                sorted(likeliest),
                None,
                key=fresh_key(f"other-{row}"),
                placeholder="Other or new label",
                accept_new_options=True,
                label_visibility="collapsed",
                width=200,
            )
            answer = [other] if other else answer
        st.button("Skip", key=f"skip-{row}", on_click=this_tab().page(_Review).skipped.append, args=(row,))
    spelling = {label_key(name): name for name in likeliest}
    if label := (separator or "").join(spelling.get(label_key(a), a.strip()) for a in answer if a.strip()):
        save_labelling(workspace, labelling.correct(row, label, workspace.posteriors), f"Saved as {label}.")


def _history(workspace: Workspace, labelling: Labelling) -> None:
    corrected = labelling.corrected[::-1]
    if corrected.empty:
        return
    documents = workspace.documents.loc[corrected.index]
    table = pd.DataFrame({"id": documents["id"], "label": corrected, "text": documents["text"]})
    st.subheader("Reviewed", anchor=False)
    actions = st.container(horizontal=True)
    picked = st.dataframe(
        table.assign(text=[shorten(text, 300) for text in table["text"]]).rename(columns=str.capitalize),
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
        key=f"reviewed-{len(table)}",
    ).selection.rows
    if actions.button("Undo the ticked one" if picked else "Undo the last one"):
        row = int(table.index[picked[0] if picked else 0])
        save_labelling(workspace, labelling.take_back(row, workspace.posteriors), "Undone.")
    actions.download_button("Download CSV", lambda: csv_bytes(table, bom=True), "reviewed.csv", "text/csv")
