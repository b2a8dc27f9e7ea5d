"""Answering for documents: the least certain to teach the classifier, or a random sample to measure it."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd
import streamlit as st

from mbay_core.classify import LABELLING_PART, NO_CLASS, NO_LABEL, UNSURE, listed, split_labels

from ..analysis.label_decisions import Offer
from ..analysis.label_shares import LEAST_SAMPLE
from ..analysis.labelling import Labelling, interrupted_sample, random_sample, review_queue
from ..figures.classify import distinct_names
from ..notices import errors_shown, show_error, show_text
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.labels import current_labels, label_shares, save_labelling, stored_labelling
from ..state.workspace import Workspace, empty_state, require_workspace
from ..widgets.elements import download_csv, page_title, switch, with_texts
from ..widgets.labels import fresh_key, show_document, show_shares

_BUTTONS = 8
_UNCERTAIN, _SAMPLE = "Least certain first", "Check a random sample"


@dataclass(frozen=True)
class _Question:
    row: int
    offer: Offer
    sampled: bool


@dataclass
class _Review:
    skipped: list[int] = field(default_factory=list)
    # Noted by a widget's callback, which runs even if another tab has since changed what is asked here.
    answer: tuple[_Question, list[str]] | None = None


def render() -> None:
    header = page_title("Review")
    workspace = require_workspace("This page shows the documents that the classifier is least sure of.")
    labelling = stored_labelling(workspace)
    if labelling is None:
        empty_state("There is no classifier yet", "Train one from labels, label names or topics.", "classify")
    with header:
        mode = switch("Order", (_UNCERTAIN, _SAMPLE), key="review-mode", persist_state="session")
    with errors_shown():
        _save_answer(workspace, labelling)
    (_least_certain if mode == _UNCERTAIN else _random_sample)(workspace, labelling)
    _history(workspace, labelling)


def _save_answer(workspace: Workspace, labelling: Labelling) -> None:
    state = this_tab().page(_Review)
    if state.answer is None:
        return
    (question, names), state.answer = state.answer, None
    label = (labelling.recipe.label_separator or "").join(name.strip() for name in names if name.strip())
    if question.offer.scheme != labelling.decisions.scheme:
        show_error("That answer was not saved: another tab has changed the labels. Please answer again.")
    elif label:
        workspace.mark_seen(LABELLING_PART)  # it is added to the latest answers, so none is overwritten
        decisions = labelling.decisions.answered(question.row, label, question.sampled, question.offer)
        saved = decisions.answers["label"].get(question.row, label)
        save_labelling(workspace, labelling.after(decisions, workspace.posteriors), f"Saved as {saved}.")


def _earlier_answer(labelling: Labelling, row: int) -> str:
    """Say why a document is asked again, if it is."""
    if row not in (answers := labelling.decisions.answers).index:
        return ""
    label, unoffered = answers["label"][row], sorted(answers["unoffered"][row])
    parted = answers["open"][row] and label != NO_LABEL
    reason = "they were merged" if parted else f"there was no {listed(unoffered)}"
    return " · " + literal(f"Asked again: you answered {label} when {reason}.")


def _least_certain(workspace: Workspace, labelling: Labelling) -> None:
    skipped = this_tab().page(_Review).skipped
    queue = pd.Index(review_queue(labelling))
    queue = queue[workspace.mask[queue]]
    left = current_labels(workspace)["status"].iloc[queue]
    unsure, strays = (left == UNSURE).sum(), (left == NO_CLASS).sum()
    st.caption(
        f"{len(labelling.corrected):,} reviewed · {unsure:,} unsure and {strays:,} of no class left. "
        "Each answer retrains the classifier and is saved."
    )
    waiting = queue[~queue.isin(skipped)]
    if not len(waiting):
        st.success("Nothing is left to review" + (" within the filters." if workspace.filters else "."))
        if len(queue):
            st.button("Show the skipped ones again", on_click=skipped.clear)
        return
    row = int(waiting[0])
    _ask(workspace, labelling, _Question(row, labelling.decisions.offer, False))
    document, recipe = workspace.documents.iloc[row], labelling.recipe
    caption = f"Document {literal(shorten(document['id'], 60))}"
    if recipe.origin == "column" and pd.notna(given := document.get(recipe.detail)) and given != "":
        caption += f" · labelled {literal(shorten(str(given), 60))} in “{literal(recipe.detail)}”"
    st.caption(caption + _earlier_answer(labelling, row))
    show_document(workspace, labelling, workspace.corpus.own_texts.iat[row], workspace.posteriors[row])


def _random_sample(workspace: Workspace, labelling: Labelling) -> None:
    checked, waiting = random_sample(labelling, workspace.mask)
    missing, interrupted = LEAST_SAMPLE - len(checked), interrupted_sample(labelling, workspace.mask)
    hint = f"; they correct the shares after {missing} more" if 0 < missing <= len(waiting) else ""
    st.caption(
        f"{len(checked):,} checked{'' if interrupted else hint}.{interrupted} "
        "These answers measure the classifier. To keep that fair, its own label is "
        "hidden, nothing can be skipped, and it does not learn from them."
    )
    if len(waiting):
        row = int(waiting[0])
        _ask(workspace, labelling, _Question(row, labelling.decisions.offer, True))
        document, text = workspace.documents.iloc[row], workspace.corpus.own_texts.iat[row]
        st.caption(f"Document {literal(shorten(document['id'], 60))}" + _earlier_answer(labelling, row))
        with st.container(border=True, height=300 if len(text) > 1500 else "content"):
            show_text(text[:20_000])
    else:
        st.success(
            "Every document has a label of yours" + (" within the filters." if workspace.filters else ".")
        )
    if len(checked) and (shares := label_shares(workspace)):
        show_shares(shares)


def _ask(workspace: Workspace, labelling: Labelling, question: _Question) -> None:
    state, classifier, row = this_tab().page(_Review), labelling.classifier, question.row
    probabilities = pd.Series(classifier.predict_proba(workspace.posteriors[row])[0], classifier.classes_)
    likeliest = list(probabilities.reindex(labelling.labels).sort_values(ascending=False).index)

    def answer(*names: str) -> None:
        state.answer = question, list(names)

    # Keys name the row, so that a second, late click cannot label the next document. See also style.css.
    with st.container(horizontal=True, vertical_alignment="center", key="answers"):
        if separator := classifier.label_separator:
            guess = [] if question.sampled else split_labels(labelling.judged["closest"][row], separator)
            key = f"several-{row}-{question.sampled}"
            chosen = st.multiselect(
                "Labels",
                labelling.labels,
                [name for name in guess if name in likeliest],
                key=key,
                accept_new_options=True,
                label_visibility="collapsed",
            )
            st.button(
                "Save labels",
                key=f"save-{row}",
                type="primary",
                disabled=not chosen,
                on_click=lambda: answer(*st.session_state[key]),
            )
        else:
            # In alphabetical order, the buttons stay in place from one document to the next. In a sample, a
            # choice of the likeliest would nudge the answer, so all labels have one.
            offered = sorted(
                likeliest if question.sampled and len(likeliest) <= 4 * _BUTTONS else likeliest[:_BUTTONS]
            )
            for name, shown in zip(offered, distinct_names(offered, 30), strict=True):
                best = name == likeliest[0] and not question.sampled
                kind: Literal["primary", "secondary"] = "primary" if best else "secondary"
                st.button(
                    literal(shown), key=f"answer-{row}-{name}", type=kind, on_click=answer, args=(name,)
                )
            key = fresh_key(f"other-{row}")
            st.selectbox(
                "Another label",
                labelling.labels,
                None,
                key=key,
                placeholder="Other or new label",
                accept_new_options=True,
                label_visibility="collapsed",
                width=200,
                on_change=lambda: answer(st.session_state[key] or ""),
            )
        st.button("None of these", key=f"none-{row}", on_click=answer, args=(NO_LABEL,))
        if not question.sampled:
            st.button("Skip", key=f"skip-{row}", on_click=state.skipped.append, args=(row,))


def _history(workspace: Workspace, labelling: Labelling) -> None:
    answers = labelling.decisions.answers[::-1]
    if answers.empty:
        return
    documents = workspace.documents.loc[answers.index]
    table = pd.DataFrame({"id": documents["id"], "label": answers["label"], "text": documents["text"]})
    if answers["open"].any():
        table.insert(2, "note", answers["open"].map({True: "to be asked again", False: ""}))
    st.subheader("Reviewed", anchor=False)
    actions = st.container(horizontal=True)
    picked = st.dataframe(
        with_texts(table, table, 300).rename(columns=str.capitalize),
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
        key=f"reviewed-{len(table)}",
    ).selection.rows
    row = int(table.index[picked[0] if picked else 0])
    if actions.button("Undo the ticked one" if picked else "Undo the last one", key=f"undo-{row}"):
        undone = labelling.after(labelling.decisions.without_answer(row), workspace.posteriors)
        save_labelling(workspace, undone, "Undone.")
    with actions:
        download_csv("Download CSV", lambda: table, "reviewed.csv")
    with actions.popover("Clear answers", key=fresh_key("clearing")):
        st.caption(
            "This deletes every answer in the table, and cannot be undone. Other sets of labels keep theirs."
        )
        if st.button("Delete them", type="primary"):
            cleared = labelling.after(labelling.decisions.without_answers(), workspace.posteriors)
            save_labelling(workspace, cleared, "The answers are cleared.")
