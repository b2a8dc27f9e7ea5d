"""One document's label, and why."""

import pandas as pd
import streamlit as st

from mbay_core._posteriors import Posteriors
from mbay_core.classify._explanation import Explanation, explain
from mbay_core.classify._labelling import Labelling
from mbay_core.classify._labels import split_labels
from mbay_core.classify._verdicts import NO_CLASS, SURE, UNSURE
from mbay_core.text._languages import language_name

from ..figures.classify import LONGEST_SHOWN, highlighted_text, probability_bars, word_bars
from ..safe_text import literal, show_text
from ..state import Workspace

_BADGES = {SURE: ":blue-badge[Sure]", UNSURE: ":orange-badge[Unsure]", NO_CLASS: ""}
_DOUBTFUL_LANGUAGE = 0.7
_REHEARSED_LANGUAGES = 12  # each takes tens of megabytes


def show_document(workspace: Workspace, labelling: Labelling, text: str, posterior: Posteriors) -> None:
    if not posterior.placed[0]:
        st.warning(
            f"This text cannot be classified: {literal(posterior.note[0])}.", icon=":material/warning:"
        )
        return
    classifier = labelling.classifier
    result = classifier.classify(posterior, labelling.recipe.threshold).iloc[0]
    probabilities = pd.Series(classifier.predict_proba(posterior)[0], classifier.classes_)
    closest = split_labels(result["closest"], classifier.label_separator)
    with st.container(border=True, key="verdict"):
        left, right = st.columns([3, 2], gap="large")
        with left:
            st.subheader(
                f"{literal(result['label'] or 'Fits no class')} {_BADGES[result['status']]}", anchor=False
            )
            st.caption(_summary(result, posterior))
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
        text = workspace.documents["text"].iat[(posteriors.placed & (posteriors.language == code)).argmax()]
        workspace.infer([text[:200]])  # for the detector
        posterior = workspace.infer([text[:2000]], code)
        if posterior.placed[0]:
            _explain(workspace, labelling, text[:2000], posterior, labelling.classifier.classes_[0])


def _explain(
    workspace: Workspace, labelling: Labelling, text: str, posterior: Posteriors, label: str
) -> Explanation:
    model, language = workspace.model, workspace.reader_language
    return explain(labelling.classifier, model, text, posterior, label, language, workspace.inference)


def _summary(result: pd.Series, posterior: Posteriors) -> str:
    language = language_name(result["language"])
    if posterior.language_confidence[0] < _DOUBTFUL_LANGUAGE:
        language = f"Perhaps {language}"
    if result["status"] == NO_CLASS:
        return f"{language} · unlike any of the classes; the closest is {literal(result['closest'])}"
    return f"{language} · probability {result['probability']:.0%}"
