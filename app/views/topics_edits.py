"""Dialogs that edit topics. Each edit is saved at once, and can be undone."""

import streamlit as st

from mbay_core.text._languages import language_name
from mbay_core.topics._topics import Topics

from ..notices import errors_shown
from ..safe_text import literal
from ..state import Workspace
from ..topic_state import save_topics

_LONGEST_NAME = 120


@st.dialog("Rename topic")
def rename_dialog(workspace: Workspace, topics: Topics, number: int, current: str) -> None:
    with st.form("rename-topic", border=False):
        name = st.text_input("Name", topics._layout.topics[number].name, _LONGEST_NAME, placeholder=current)
        st.caption("Your name shows in every language. Leave it empty for the automatic one.")
        if st.form_submit_button("Save name", type="primary"):
            save_topics(workspace, topics.rename(number, name), f"Renamed topic {number}")


@st.dialog("Split topic")
def split_dialog(workspace: Workspace, topics: Topics, number: int, name: str) -> None:
    with st.form("split-topic", border=False):
        st.markdown(f"**{number}\\. {literal(name)}**")
        parts = st.slider("Parts", 2, 10, 2)
        st.caption("The largest part keeps the number. No other topic changes.")
        if st.form_submit_button("Split topic", type="primary"):
            with errors_shown():
                save_topics(workspace, topics.split(number, parts), f"Split topic {number} into {parts}")


@st.dialog("Merge topics")
def merge_dialog(workspace: Workspace, topics: Topics) -> None:
    names = topics.names(workspace.reader_language)
    with st.form("merge-topics", border=False):
        with st.container(height=360 if len(names) > 10 else "content", border=False, gap="xsmall"):
            chosen = [number for number, name in names.items() if st.checkbox(f"{number}\\. {literal(name)}")]
        st.caption("They go on under the number of the largest. The Tree shows which topics are alike.")
        if st.form_submit_button("Merge topics", type="primary"):
            with errors_shown():
                save_topics(workspace, topics.merge(*chosen), f"Merged {len(chosen)} topics")


@st.dialog("New topic from keywords")
def seed_dialog(workspace: Workspace, topics: Topics) -> None:
    with st.form("seed-topic", border=False):
        keywords = st.text_input("Keywords", placeholder="tennis, racket, Wimbledon")
        language = st.selectbox(
            "Language of the keywords",
            sorted(workspace.model_languages, key=language_name),
            index=None,
            placeholder="Tell from the words",
            format_func=language_name,
        )
        name = st.text_input("Name", max_chars=_LONGEST_NAME, placeholder="Automatic")
        st.caption("The topic takes the documents, in any language, that are nearer to it than to their own.")
        if st.form_submit_button("Add topic", type="primary"):
            with errors_shown():
                seeded = topics.seed(keywords, language, name)
                number = seeded.numbers[-1]
                save_topics(
                    workspace, seeded, f"Added topic {number}, with {seeded._sizes[number]:,} documents"
                )
