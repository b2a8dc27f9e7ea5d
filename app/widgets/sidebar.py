"""The open project's name, the filters that apply on every page, and the reader's language."""

import streamlit as st

from mbay_core.explore.overview import Filters, filter_choices
from mbay_core.text.languages import language_name

from ..notices import show_text
from ..safe_text import literal, shorten
from ..session import this_tab
from ..state.workspace import Workspace

_TITLES = {"language": "Language", "label": "Label", "source": "File", "split": "Split"}


def render_sidebar(workspace: Workspace) -> None:
    with st.container(key="open-project", gap=None):
        show_text(workspace.project.name, limit=60)
        count = st.empty()
    # Drawn after the widgets in it have been read, so that its label can count them.
    active = sum(bool(value) for key, value in st.session_state.items() if str(key).startswith("filter:"))
    label = f"Filters ({active})" if active else "Filters"
    with st.popover(label, icon=":material/filter_list:", width="stretch", key="filter-popover"):
        this_tab().filters = _ask_filters(workspace)
        st.button("Clear filters", on_click=_clear_filters, disabled=not active)
    total, shown = len(workspace.project), int(workspace.mask.sum())
    count.caption(f"{shown:,} of {total:,} documents" if workspace.filters else f"{total:,} documents")

    st.session_state["reader_language"] = workspace.reader_language
    st.selectbox(
        "Show topic words in",
        sorted(workspace.word_languages, key=language_name),
        format_func=language_name,
        key="reader_language",
        on_change=_remember_reader_language,
        help=word_languages_help(workspace),
    )


def _remember_reader_language() -> None:
    this_tab().reader_language = st.session_state["reader_language"]


def word_languages_help(workspace: Workspace) -> str:
    if workspace.is_mbay:
        return "Any language of the model will do, also one that none of the documents is written in."
    return "This encoder has no word parameters, so topics have words only in the documents' languages."


def _ask_filters(workspace: Workspace) -> Filters:
    # The browser remembers a widget's value by its key, so another project needs other keys.
    prefix = f"filter:{workspace.project.id}"
    phrase = st.text_input("Text contains", key=f"{prefix}:phrase")
    choices = workspace.cached("choices", (), lambda: filter_choices(workspace.corpus, workspace.posteriors))
    values = []
    for name, options in choices.items():
        chosen = st.multiselect(
            literal(shorten(_TITLES.get(name, name), 40)),
            options,
            format_func=_language_or_unknown if name == "language" else _value_or_empty,
            placeholder="All",
            select_all=False,
            key=f"{prefix}:column:{name}",
        )
        if chosen:
            values.append((name, tuple(chosen)))
    days = None
    dates = workspace.documents["date"].dropna()
    if len(dates):
        first, last = dates.min().date(), dates.max().date()
        left, right = st.columns(2)
        start = left.date_input("From", None, first, last, key=f"{prefix}:from", format="YYYY-MM-DD")
        end = right.date_input("To", None, first, last, key=f"{prefix}:to", format="YYYY-MM-DD")
        days = (start or first, end or last) if start or end else None
    return Filters(tuple(values), days, phrase.strip())


def _clear_filters() -> None:
    for key, value in list(st.session_state.items()):
        if str(key).startswith("filter:"):
            st.session_state[key] = type(value)() if isinstance(value, str | list) else None


def _language_or_unknown(code: str) -> str:
    return language_name(code) if code else "(unknown)"


def _value_or_empty(value: str) -> str:
    return value or "(empty)"
