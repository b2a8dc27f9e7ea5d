"""One document's label, and why."""

import pandas as pd
import streamlit as st

from mbay_core._posteriors import Posteriors
from mbay_core.classify._explanation import explain
from mbay_core.classify._labelling import Labelling
from mbay_core.classify._labels import split_labels
from mbay_core.classify._verdicts import NO_CLASS, SURE, UNSURE
from mbay_core.text._languages import language_name

from ..figures.classify import highlighted_text, probability_figure, words_figure
from ..figures.theme import CHART_CONFIG
from ..safe_text import literal
from ..state import Workspace

_CONFIG = CHART_CONFIG | {"displayModeBar": False}
_BADGES = {SURE: ":blue-badge[Sure]", UNSURE: ":orange-badge[Unsure]", NO_CLASS: ""}
_DOUBTFUL_LANGUAGE = 0.7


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
            label = closest[0] if len(closest) == 1 else st.selectbox("Show the words for", closest)
            why = explain(
                classifier,
                workspace.model,
                text,
                posterior,
                label,
                workspace.reader_language,
                workspace.inference,
            )
            st.html(highlighted_text(text, why.spans))
            st.caption(f"Blue words speak for {literal(label)}; orange, underlined ones against.")
        with right:
            st.plotly_chart(probability_figure(probabilities, closest), config=_CONFIG, key="probabilities")
            glossed = f", with the nearest in {language_name(workspace.reader_language)}"
            st.caption(f"Deciding words{glossed if why.words['gloss'].any() else ''}")
            st.plotly_chart(words_figure(why.words), config=_CONFIG, key="deciding-words")


def _summary(result: pd.Series, posterior: Posteriors) -> str:
    language = language_name(result["language"])
    if posterior.language_confidence[0] < _DOUBTFUL_LANGUAGE:
        language = f"Perhaps {language}"
    if result["status"] == NO_CLASS:
        return f"{language} · unlike any of the classes; the closest is {literal(result['closest'])}"
    return f"{language} · probability {result['probability']:.0%}"
