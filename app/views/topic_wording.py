"""The dialog for the user's own language model: asking it, and editing its answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.runtime.scriptrunner import RerunException, StopException

from mbay_core.errors import MBayError, counted
from mbay_core.text import language_name
from mbay_core.topics import Answers, Topics

from ..analysis.generating import Question, ask, preview, questions, with_answers
from ..analysis.llm import KEY_VARIABLE, Endpoint
from ..analysis.tones import TONE_PART
from ..notices import errors_shown, progress_bar
from ..safe_text import literal
from ..session import serves_one_user, this_tab
from ..state.topics import LEVELS, counting, current_breakdown, save_topics, store_topics
from ..state.workspace import Workspace

_PREFERENCE = "language model"
_KEY_HELP = f"It goes into this machine's keyring, and nowhere else. The variable {KEY_VARIABLE} will do too."


@st.dialog("Your language model", width="large")
def wording_dialog(workspace: Workspace, topics: Topics) -> None:
    asking, editing = (
        st.tabs(["Ask", "Answers"]) if topics.codebook.answers.answers else (st.container(), None)
    )
    with asking:
        if serves_one_user():
            _ask(workspace, topics)
        else:  # a visitor could send this machine's key anywhere
            st.info("A language model can be asked only while the dashboard serves this machine alone.")
    if editing:
        with editing:
            _edit(workspace, topics)


def _ask(workspace: Workspace, topics: Topics) -> None:
    st.caption(
        "If you run Ollama, or have a company endpoint, it can write names, two-sentence summaries and "
        "translations of the quotes. Nothing is sent until you press Send, and no number ever comes from it."
    )
    saved = dict(this_tab().preferences.get(_PREFERENCE, {}))
    columns = st.columns([3, 2, 2])
    address = columns[0].text_input(
        "Address", saved.get("address", ""), placeholder="http://localhost:11434/v1"
    )
    model = columns[1].text_input("Model", saved.get("model", ""), placeholder="llama3.2")
    key = columns[2].text_input("Key, if it needs one", type="password", help=_KEY_HELP, autocomplete="off")
    with st.container(horizontal=True):
        levels = [own for own in LEVELS if st.checkbox(f"{own.capitalize()}s", own == counting().level)]
        with_quotes = st.checkbox(
            "Send masked quotes", True, help="Without them it gets words, and writes only names."
        )
        again = bool(topics.codebook.answers.answers) and st.checkbox("Replace its earlier answers")

    def find() -> list[Question]:
        # Stored answers describe all documents, whatever the filters are now.
        everyone = np.ones(len(workspace.corpus), dtype=bool)
        shown = [
            replace(own, mask=everyone) for level in levels if (own := current_breakdown(workspace, level))
        ]
        with st.spinner("Choosing quotes"):
            return questions(shown, with_quotes, again) if shown else []

    revisions = workspace.revision("topics"), workspace.revision(TONE_PART)
    version = revisions, workspace.reader_language, levels, with_quotes, again
    if not (asked := workspace.cached("questions", version, find)):
        st.info("There is nothing to ask." if levels else "Choose themes, topics or both.")
        return
    st.markdown(f"**All that will be sent**, in {counted(len(asked), 'request')}")
    with st.container(height=260, key="llm-preview"):
        st.text(preview(asked))
    if st.button("Send", type="primary", icon=":material/send:"):
        with errors_shown():
            _send(workspace, topics, Endpoint.of(address, model), key, asked)


def _send(workspace: Workspace, topics: Topics, endpoint: Endpoint, key: str, asked: list[Question]) -> None:
    if key.strip():
        endpoint.store_key(key)
    tab, seen = this_tab(), this_tab().seen
    tab.prefer(_PREFERENCE, vars(endpoint))
    with progress_bar() as progress:
        answered, problems = ask(topics, endpoint, asked, progress, (RerunException, StopException))
        if answered is topics:
            raise MBayError(problems)
        # After a click on the page, the next call of Streamlit ends this run. So the answers go first.
        store_topics(workspace, answered, tab, seen)
        tab.complaints += [problems] * bool(problems)
        tab.confirmations.append("Stored the language model's answers")
    st.rerun()


def _edit(workspace: Workspace, topics: Topics) -> None:
    answers = topics.codebook.answers.answers
    table = pd.DataFrame(
        {
            "Of": [f"{own.level.capitalize()} {own.number}" for own in answers],
            "What": [f"{own.task.capitalize()} in {language_name(own.language)}" for own in answers],
            "Text": [own.text for own in answers],
            "Quote": [own.source for own in answers],
        }
    )
    with st.form("edit-answers", border=False):
        st.caption(
            literal(
                "Change a text, or empty it to go back to mbay's own. Asking again leaves your changes alone."
            )
        )
        widths = {"Text": st.column_config.TextColumn(width="large")}
        edited = st.data_editor(
            table, disabled=["Of", "What", "Quote"], hide_index=True, column_config=widths
        )
        with st.container(horizontal=True):
            if st.form_submit_button("Save changes", type="primary"):
                texts = (" ".join(text.split()) for text in edited["Text"].fillna(""))
                changed = [
                    own._replace(text=text, edited=True)
                    for own, text in zip(answers, texts, strict=True)
                    if text != own.text
                ]
                if not changed:
                    st.rerun()
                save_topics(
                    workspace, with_answers(topics, changed), f"Changed {counted(len(changed), 'answer')}"
                )
            if st.form_submit_button("Remove all"):
                save_topics(workspace, topics.after(Answers()), "Removed the answers. Undo brings them back.")
