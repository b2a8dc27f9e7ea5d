"""Pieces that the Classify, Review and Transfer pages share."""

from typing import Any, cast

import pandas as pd
import streamlit as st

from mbay_core.classify import METHODS, NO_CLASS, SURE, UNSURE, WITHOUT_UNCERTAINTY, split_labels
from mbay_core.model import MBay, Posteriors
from mbay_core.text import language_name

from ..analysis.label_explanation import Explanation, explain
from ..analysis.label_shares import Shares
from ..analysis.labelling import Labelling
from ..figures.classify import LONGEST_SHOWN, highlighted_text, probability_bars, share_bars, word_bars
from ..notices import show_text, show_warning
from ..safe_text import literal
from ..session import this_tab
from ..state.workspace import Workspace, remembered

METHOD_HELP = (
    "GLC: one Gaussian a class. LR: logistic regression. With U they also use each document's uncertainty, "
    "with U-P only when predicting. MLP: a small neural network. AP: the averaged perceptron."
)
_MOST_VALUES = 200

_BADGES = {SURE: ":blue-badge[Sure]", UNSURE: ":orange-badge[Unsure]", NO_CLASS: ""}
_SURE_LANGUAGE = 0.7
_REHEARSED_LANGUAGES = 12  # each takes tens of megabytes


@remembered
def label_columns(workspace: Workspace) -> list[str]:
    """Return the label column, if it is filled, and other columns with few enough values to be labels."""
    table = workspace.documents
    columns = ["label"] if table["label"].ne("").any() else []
    label_column = workspace.corpus.label_column
    for name in workspace.corpus.metadata_columns:
        counts = table[name].astype("str").value_counts().drop("", errors="ignore")
        if 2 <= len(counts) <= _MOST_VALUES and counts.iloc[0] > 1 and name != label_column:
            columns.append(name)
    return columns


def methods_for(workspace: Workspace) -> list[str]:
    """Without variances, a classifier that uses them would only repeat its twin under a misleading name."""
    return [name for name in METHODS if workspace.is_mbay or name not in WITHOUT_UNCERTAINTY]


def adaptation_input(last: tuple[bool, bool] = (True, True), **keeping: Any) -> tuple[bool, bool]:
    """Ask whether to centre, and whether to self-train."""
    ways = {"Centre and self-train": (True, True), "Centre only": (True, False), "No": (False, False)}
    explanation = (
        "Centring removes what a language's documents have in common, so that language is not taken for "
        "subject. Self-training also turns each class toward the documents that it wins, as far as the "
        "examples show that to be safe. Neither uses labels."
    )
    first = list(ways.values()).index(last)
    return ways[st.selectbox("Adapt to each language", list(ways), first, help=explanation, **keeping)]


def separator_input(last: str | None, **keeping: Any) -> str | None:
    marks = list(dict.fromkeys([";", ",", "|", last or ";"]))
    return st.selectbox(
        "Several labels a document",
        marks,
        marks.index(last) if last else None,
        format_func=lambda mark: f"Parted by {mark}",
        placeholder="No, one each",
        **keeping,
    )


def fresh_key(name: str) -> str:
    """Return a key for a widget that saves when it differs. After a failed save it must not stay set."""
    return f"{name}-{this_tab().label_saves}"


def named_languages(matrix: pd.DataFrame) -> pd.DataFrame:
    return matrix.rename(index=language_name, columns=language_name).sort_index().sort_index(axis=1)


def show_shares(shares: Shares) -> None:
    if shares.accuracy:
        accuracy, low, high = shares.accuracy
        st.markdown(
            f"**Measured accuracy: {accuracy:.0%}** (95% interval {low:.0%} to {high:.0%}; "
            f"random sample of {shares.checked:,})"
        )
    if shares.documents:
        st.html(share_bars(shares.table))
    intervals = ", with 95% intervals" if shares.table["low"].notna().any() else ""
    st.caption(
        f"Shares of {shares.documents:,} documents{intervals}. " * (shares.documents > 1) + shares.basis
    )


def show_document(
    workspace: Workspace, labelling: Labelling, text: str, posterior: Posteriors, own_label: str = ""
) -> None:
    """`own_label` is the one that the user gave it, which outranks the classifier's."""
    if not posterior.placed[0]:
        show_warning(f"This text cannot be classified: {literal(posterior.note[0])}.")
        return
    classifier = labelling.classifier
    result = classifier.classify(posterior, labelling.recipe.threshold).iloc[0]
    probabilities = pd.Series(classifier.predict_proba(posterior)[0], classifier.classes_)
    closest = split_labels(result["closest"], classifier.label_separator)
    with st.container(border=True, key="verdict"):
        left, right = st.columns([3, 2], gap="large")
        with left:
            verdict = f"{literal(result['label'] or 'Fits no class')} {_BADGES[result['status']]}"
            st.subheader(
                f"{literal(own_label)} :green-badge[Your label]" if own_label else verdict, anchor=False
            )
            st.caption(f"The classifier says {verdict} · " * bool(own_label) + _summary(result, posterior))
        right.html(probability_bars(probabilities, closest))
        if not workspace.is_mbay:
            with left, st.container(height=390 if len(text) > 2000 else "content", border=False):
                show_text(text[:LONGEST_SHOWN] + "…" * (len(text) > LONGEST_SHOWN))
            right.caption("Only an MBay model can show which words decided.")
            return
        label = closest[0] if len(closest) == 1 else left.selectbox("Show the words for", closest)
        why = _explain(workspace, labelling, text, posterior, label)
        left.html(highlighted_text(text, why.spans))
        left.caption(f"Blue words speak for {literal(label)}; orange, underlined ones against.")
        glossed = f", with the nearest in {language_name(workspace.reader_language)}"
        right.caption(f"Deciding words{glossed if why.words['gloss'].any() else ''}")
        right.html(word_bars(why.words))


def rehearse(workspace: Workspace, labelling: Labelling) -> None:
    """Classify a document of each common language, so that what this loads is there for the first text."""
    posteriors = workspace.posteriors
    for code in workspace.document_languages[:_REHEARSED_LANGUAGES]:
        text = workspace.corpus.own_texts.iat[(posteriors.placed & (posteriors.language == code)).argmax()]
        workspace.infer([text[:200]])  # for the detector
        posterior = workspace.infer([text[:2000]], code)
        if workspace.is_mbay and posterior.placed[0]:
            _explain(workspace, labelling, text[:2000], posterior, labelling.classifier.classes_[0])


def _explain(
    workspace: Workspace, labelling: Labelling, text: str, posterior: Posteriors, label: str
) -> Explanation:
    model, language = cast(MBay, workspace.model), workspace.reader_language
    return explain(labelling.classifier, model, text, posterior, label, language, workspace.inference)


def _summary(result: pd.Series, posterior: Posteriors) -> str:
    language = language_name(result["language"])
    if posterior.language_confidence[0] < _SURE_LANGUAGE:
        language = f"Perhaps {language}"
    if result["status"] == NO_CLASS:
        return f"{language} · unlike any of the classes; the closest is {literal(result['closest'])}"
    return f"{language} · probability {result['probability']:.0%}"
