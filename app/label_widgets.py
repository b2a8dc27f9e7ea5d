"""Pieces that the Classify, Review and Transfer pages share."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from mbay_core.classify._methods import METHODS, WITHOUT_UNCERTAINTY
from mbay_core.text._languages import language_name

from .safe_text import literal
from .state import Workspace

METHOD_HELP = (
    "GLC: one Gaussian a class. LR: logistic regression. With U they also use each document's uncertainty, "
    "with U-P only when predicting. MLP: a small neural network. AP: the averaged perceptron."
)
_MOST_VALUES = 200


def label_columns(workspace: Workspace) -> list[str]:
    """The label column, if it is filled, and other columns with few enough values to be labels."""

    def find() -> list[str]:
        table = workspace.documents
        columns = ["label"] if table["label"].ne("").any() else []
        for name in workspace.corpus.metadata_columns:
            counts = table[name].astype("str").value_counts().drop("", errors="ignore")
            if 2 <= len(counts) <= _MOST_VALUES and counts.iloc[0] > 1:
                columns.append(name)
        return columns

    return workspace.cached("label columns", (), find)


def methods_for(workspace: Workspace) -> list[str]:
    """Without variances, a classifier that uses them would only repeat its twin under a misleading name."""
    return [name for name in METHODS if workspace.is_mbay or name not in WITHOUT_UNCERTAINTY]


def adaptation_input() -> tuple[bool, bool]:
    """Whether to centre, and whether to self-train."""
    ways = {"Centre and self-train": (True, True), "Centre only": (True, False), "No": (False, False)}
    explanation = (
        "Centring removes what a language's documents have in common, so that language is not taken for "
        "subject. Self-training also turns each class toward the documents that it wins. Neither uses labels."
    )
    return ways[st.selectbox("Adapt to each language", list(ways), help=explanation)]


def separator_input() -> str | None:
    return st.selectbox(
        "Several labels a document",
        [";", ",", "|"],
        None,
        format_func=lambda mark: f"Parted by {mark}",
        placeholder="No, one each",
    )


def fresh_key(name: str) -> str:
    """For a widget that saves as soon as it differs. Left set after a failed save, it would try for ever."""
    return f"{name}-{st.session_state.get('label-saves', 0)}"


def named_languages(matrix: pd.DataFrame) -> pd.DataFrame:
    return matrix.rename(index=language_name, columns=language_name).sort_index().sort_index(axis=1)


def show_notes(notes: Sequence[str]) -> None:
    lines = [f"- {literal(note)}" for note in notes]
    if lines:
        st.warning("\n".join(lines[:2]) if lines[1:] else literal(notes[0]), icon=":material/warning:")
    if lines[2:]:
        st.expander(f"More notes ({len(lines) - 2})").markdown("\n".join(lines[2:]))
